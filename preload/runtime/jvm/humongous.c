/* A humongous object starts a region, and that region's tag says so for as long as it lives. G1
 * frees regions only in a pause, so the tags before and after show which objects died.
 *
 *   Universe -> G1CollectedHeap [ manager [ table ] ] -> array of pointers -> region [ tag ]
 *
 * Since JDK 21, the last collection before an OutOfMemoryError also slides these objects down. So
 * each, in order, is matched to the next start that is left, unless that lies above it:
 *
 *   before   . A . B C        before   . A . B C
 *   after    . A . . C        after    A B C . .
 *            B has died                all have moved
 */
#include "preload/runtime/jvm/humongous.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/runtime/jvm/vm_structs.h"

/* The object that starts a region. Those that were not sampled count too, for the matching. */
struct occupant {
    bool is_there, is_sampled;
    struct sample sample;
};

/* Set once, before the first sample. */
static struct {
    const char *const *regions;
    size_t count, region_size;
    size_t first; /* the heap's address, counted in regions */
    int64_t tag_offset, starts_tag;
} g1;

static struct lock lock;
static struct occupant *occupants; /* one for each region; NULL if none can be followed */
static size_t sampled_count;
static bool was_surveyed; /* at the start of this pause */

/* JDK 23 put "G1" before the names of these classes. */
#define REGION_FIELD(type, field) vm_either(vm_field(type, field), vm_field("G1" type, field))

/* The address of a field, or 0 if the object or the offset is missing. */
static uintptr_t field_at(uintptr_t object, int64_t offset)
{
    return object && offset != VM_MISSING ? object + offset : 0;
}

static uintptr_t word_at(int64_t address)
{
    return address > 0 ? *(const uintptr_t *)address : 0;
}

static bool find_regions(void)
{
    /* Another collector leaves the size at 0. */
    g1.region_size = word_at(REGION_FIELD("HeapRegion", "GrainBytes"));
    uintptr_t heap = g1.region_size ? word_at(vm_field("Universe", "_collectedHeap")) : 0;
    uintptr_t manager = field_at(heap, vm_field("G1CollectedHeap", "_hrm"));
    uintptr_t table = field_at(manager, REGION_FIELD("HeapRegionManager", "_regions"));
    const uint32_t *shift = (uint32_t *)field_at(table, vm_field("G1HeapRegionTable", "_shift_by"));
    /* The table knows the size too, which shows that it is the table. */
    if (!shift || *shift != (uint32_t)__builtin_ctzl(g1.region_size))
        return false;
    g1.regions = (const void *)word_at(field_at(table, vm_field("G1HeapRegionTable", "_base")));
    g1.count = word_at(field_at(table, vm_field("G1HeapRegionTable", "_length")));
    g1.first = word_at(field_at(table, vm_field("G1HeapRegionTable", "_bias")));
    return g1.regions && g1.count && g1.first;
}

static bool find_tags(void)
{
    int64_t type = REGION_FIELD("HeapRegion", "_type");
    int64_t tag = REGION_FIELD("HeapRegionType", "_tag");
    g1.tag_offset = type + tag;
    g1.starts_tag = vm_either(vm_constant("HeapRegionType::StartsHumongousTag"),
                              vm_constant("G1HeapRegionType::StartsHumongousTag"));
    return type != VM_MISSING && tag != VM_MISSING && g1.starts_tag != VM_MISSING;
}

void humongous_start(void)
{
    if (!occupants && find_regions() && find_tags())
        occupants = pages_get(g1.count * sizeof *occupants);
}

static bool starts_an_object(size_t index)
{
    const char *region = g1.regions[index]; /* NULL until it is first used */
    return region && *(const int32_t *)(region + g1.tag_offset) == g1.starts_tag;
}

static size_t next_start(size_t index)
{
    while (index < g1.count && !starts_an_object(index))
        index++;
    return index;
}

static void record_death(struct occupant *occupant)
{
    if (occupant->is_sampled) {
        recorder_freed(&occupant->sample, false);
        sampled_count--;
    }
    *occupant = (struct occupant){0};
}

bool humongous_follow(jobject object, size_t size, const struct sample *sample)
{
    if (!occupants || size < g1.region_size / 2)
        return false;
    /* A local reference is the address of a word that holds the object's. */
    size_t index = word_at((intptr_t)object) / g1.region_size - g1.first;
    if (index >= g1.count || !starts_an_object(index) || !lock_acquire(&lock))
        return false;
    record_death(&occupants[index]);
    occupants[index] = (struct occupant){true, true, *sample};
    sampled_count++;
    lock_release(&lock);
    return true;
}

void humongous_each(void (*visit)(uintptr_t address, const struct sample *sample))
{
    if (!occupants || !lock_acquire(&lock))
        return;
    for (size_t index = 0; index < g1.count; index++) {
        if (occupants[index].is_sampled)
            visit((g1.first + index) * g1.region_size, &occupants[index].sample);
    }
    lock_release(&lock);
}

static void survey(void)
{
    was_surveyed = sampled_count > 0;
    for (size_t index = 0; was_surveyed && index < g1.count; index++) {
        if (starts_an_object(index))
            occupants[index].is_there = true;
        else if (occupants[index].is_there)
            record_death(&occupants[index]);
    }
}

static void match(void)
{
    if (!was_surveyed)
        return;
    was_surveyed = false;
    for (size_t before = 0, after = next_start(0); before < g1.count; before++) {
        struct occupant occupant = occupants[before];
        if (occupant.is_there && after > before) {
            record_death(&occupants[before]);
        } else if (occupant.is_there) {
            occupants[before] = (struct occupant){0};
            occupants[after] = occupant;
            after = next_start(after + 1);
        }
    }
}

/* No holder of the lock calls the JVM, so none is waiting for this pause to end. */
static void run_in_pause(void (*work)(void))
{
    struct visit visit;
    if (!occupants || !jvm_enter(&visit))
        return;
    if (lock_acquire(&lock)) {
        work();
        lock_release(&lock);
    }
    profiler_leave(&visit);
}

void humongous_before_pause(void)
{
    run_in_pause(survey);
}

void humongous_after_pause(void)
{
    run_in_pause(match);
}

void humongous_forget(void)
{
    if (!occupants || !lock_acquire(&lock))
        return;
    memset(occupants, 0, g1.count * sizeof *occupants);
    sampled_count = 0;
    was_surveyed = false;
    lock_release(&lock);
}
