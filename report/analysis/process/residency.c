/* Only the total is measured. The parts draw on it in turn, the best known first, and each gets no
 * more than is left: a block or a mapping that was never written to takes no memory. */
#include "report/analysis/process/residency.h"

#include "report/analysis/process/limit.h"
#include "report/profile/residence.h"
#include "report/profile/view.h"

#include <math.h>

/* A size word, and rounding up to 16 bytes. */
enum { GLIBC_BYTES_PER_BLOCK = 16 };

struct heaps {
    struct estimate live[HEAP_COUNT];
    double blocks, freed; /* of malloc */
    double time;          /* the end of the last tick that is counted */
    size_t ticks;
};

/* Returns the heaps as they are at a later time. */
static struct heaps heaps_at(const struct process *process, struct heaps heaps, double time)
{
    for (; heaps.ticks < process->ticks.count; heaps.ticks++) {
        const struct tick *tick = &process->ticks.items[heaps.ticks];
        /* A reading within a tick goes with the nearer of its ends. */
        if (process->state != PROCESS_SNAPSHOT && (tick->start + tick->end) / 2 > time + 1e-6)
            break;
        heaps.time = tick->end;
        for (size_t i = 0; i < tick->change_count; i++) {
            const struct change *change = &process->changes.items[tick->first_change + i];
            prefetch_changes(change);
            enum heap heap = is_like_malloc(change->heap) ? HEAP_MALLOC : change->heap;
            double sign = change_sign(change);
            heaps.live[heap].value += sign * change->amount->bytes;
            heaps.live[heap].variance += sign * change->amount->bytes_variance;
            heaps.blocks += heap == HEAP_MALLOC ? sign * change->amount->objects : 0;
            heaps.freed += heap == HEAP_MALLOC && sign < 0 ? change->amount->bytes : 0;
        }
    }
    return heaps;
}

static const struct vitals *last_reading(const struct process *process, double time)
{
    for (size_t i = process->vitals.count; i-- > 0;) {
        const struct vitals *reading = &process->vitals.items[i];
        if (reading->time_us / 1e6 <= time && vitals_has(reading, VITAL_RESIDENT))
            return reading;
    }
    return NULL;
}

bool resident_vitals_at(const struct process *process, double time, struct vitals *vitals)
{
    const struct vitals *reading = last_reading(process, time);
    if (reading)
        *vitals = *reading;
    return reading;
}

/* The live bytes that are resident, of malloc and of the shared mappings. */
struct written {
    double malloc_share, in_small_blocks, shared;
};

static struct written written_at(struct residence *residence, double time)
{
    residence_advance(residence, time);
    double live = 0, absent = 0, large = 0, shared = 0;
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++)
        live += is_like_malloc(heap) ? residence->live[heap] : 0;
    array_each(place, &residence->doubtful) {
        const struct stack_residence *entry = &residence->stacks.items[*place];
        const struct stack *stack = &residence->profile->stacks.items[entry->stack];
        if (is_like_malloc(stack->heap)) {
            absent += absent_bytes(entry);
            large += has_small_blocks(entry) ? 0 : entry->live;
        } else if (strcmp(stack->type, TYPE_SHARED_MEMORY) == 0) {
            shared += entry->live * entry->share;
        }
    }
    return (struct written){live > 0 ? 1 - absent / live : 1, live - large, shared};
}

static void draw(struct residency *residency, enum resident_part part, double bytes)
{
    double *left = &residency->parts[RESIDENT_UNEXPLAINED];
    bytes = fmin(fmax(round(bytes), 0), *left);
    residency->parts[part] += bytes;
    *left -= bytes;
}

static void draw_live_heap(struct residency *residency, const struct process *process,
                           const struct vitals *vitals, const struct heaps *heaps, double share)
{
    struct estimate live = heaps->live[HEAP_MALLOC];
    const char *allocator = process_fact(process, FACT_ALLOCATOR);
    double overhead =
        allocator && strcmp(allocator, "glibc") == 0 ? heaps->blocks * GLIBC_BYTES_PER_BLOCK : 0;
    residency->live = fmax(live.value, 0);
    if (vitals_has(vitals, VITAL_ALLOCATOR_USED)) {
        /* The allocator's count is exact, so what it leaves within our error is our error. */
        double rest = vital_or(vitals, VITAL_ALLOCATOR_USED, 0) - residency->live;
        live.variance = fmax(live.variance, 0);
        if (fabs(rest - overhead) > 2 * estimate_error(live))
            overhead = rest;
    }
    draw(residency, RESIDENT_LIVE_HEAP, residency->live * share);
    draw(residency, RESIDENT_BLOCK_OVERHEAD, overhead);
    residency->untouched = fmax(round(residency->live) - residency->parts[RESIDENT_LIVE_HEAP], 0);
}

static void split(struct residency *residency, const struct process *process,
                  const struct vitals *vitals, const struct heaps *heaps, struct written written)
{
    residency->densely_written = written.in_small_blocks;
    draw(residency, RESIDENT_FILES, vital_or(vitals, VITAL_RESIDENT_FILES, 0));
    draw(residency, RESIDENT_MAPPINGS, vital_or(vitals, VITAL_RESIDENT_SHARED, 0));
    draw(residency, RESIDENT_LAZILY_FREED, vital_or(vitals, VITAL_LAZILY_FREED, 0));
    draw(residency, RESIDENT_PROFILER, vital_or(vitals, VITAL_PROFILER_MEMORY, 0));
    draw(residency, RESIDENT_STACKS,
         vital_or(vitals, VITAL_MAIN_STACK, 0) + vital_or(vitals, VITAL_THREAD_STACKS, 0));
    double sampled = heaps->live[HEAP_JS].value + heaps->live[HEAP_JAVA].value;
    double runtime = vital_or(vitals, VITAL_RUNTIME_HEAP_USED, sampled);
    /* A runtime counts the room that it has set aside for threads, written or not. */
    if (process_has_residence(process) && heaps->live[HEAP_MMAP].value >= runtime)
        runtime =
            fmin(runtime, vital_or(vitals, VITAL_MAPPINGS_RESIDENT, runtime) - written.shared);
    draw(residency, RESIDENT_RUNTIME_HEAP, runtime);

    /* Runtimes carve their heaps out of mappings, and shared ones are counted already. */
    double shared =
        process_has_residence(process) ? written.shared : residency->parts[RESIDENT_MAPPINGS];
    double counted = shared + residency->parts[RESIDENT_RUNTIME_HEAP];
    bool measured = vitals_has(vitals, VITAL_MAPPINGS_RESIDENT);
    if (measured)
        draw(residency, RESIDENT_MAPPINGS, vital_or(vitals, VITAL_MAPPINGS_RESIDENT, 0) - counted);
    draw_live_heap(residency, process, vitals, heaps, written.malloc_share);
    draw(residency, RESIDENT_ALLOCATOR_FREE, vital_or(vitals, VITAL_ALLOCATOR_FREE, 0));

    residency->mappings_are_estimated = !measured && heaps->live[HEAP_MMAP].value > counted;
    if (residency->mappings_are_estimated)
        draw(residency, RESIDENT_MAPPINGS, heaps->live[HEAP_MMAP].value - counted);
    residency->free_is_estimated = !vitals_has(vitals, VITAL_ALLOCATOR_FREE);
    if (residency->free_is_estimated)
        draw(residency, RESIDENT_ALLOCATOR_FREE, heaps->freed);
}

void residencies_at(const struct profile *profile, const struct process *process,
                    const double *times, size_t count, struct residency *residencies)
{
    struct residence residence = residence_open(profile, process);
    struct heaps heaps = {0};
    for (size_t i = 0; i < count; i++) {
        const struct vitals *vitals = last_reading(process, times[i]);
        if (!vitals)
            continue;
        struct residency *residency = &residencies[i];
        double resident = vital_or(vitals, VITAL_RESIDENT, 0);
        *residency =
            (struct residency){.time = vitals->time_us / 1e6,
                               .resident = resident,
                               .swapped = vital_or(vitals, VITAL_SWAPPED, 0),
                               .huge_pages = fmin(vital_or(vitals, VITAL_HUGE_PAGES, -1), resident),
                               .parts[RESIDENT_UNEXPLAINED] = resident};
        heaps = heaps_at(process, heaps, residency->time);
        split(residency, process, vitals, &heaps,
              written_at(&residence, fmax(heaps.time, residency->time)));
        residency->later_growth = heaps_at(process, heaps, times[i]).live[HEAP_MALLOC].value -
                                  heaps.live[HEAP_MALLOC].value;
    }
    residence_close(&residence);
}

bool residency_at(const struct profile *profile, const struct process *process, double time,
                  struct residency *residency)
{
    bool has_reading = last_reading(process, time);
    if (has_reading)
        residencies_at(profile, process, &time, 1, residency);
    return has_reading;
}

bool resident_part_is_estimated(const struct residency *residency, enum resident_part part)
{
    return (part == RESIDENT_ALLOCATOR_FREE && residency->free_is_estimated) ||
           (part == RESIDENT_MAPPINGS && residency->mappings_are_estimated);
}

static const struct {
    const char *key, *label;
} part_names[RESIDENT_PART_COUNT] = {
    [RESIDENT_LIVE_HEAP] = {"live_heap", "live heap"},
    [RESIDENT_BLOCK_OVERHEAD] = {"block_overhead", "block headers and padding"},
    [RESIDENT_ALLOCATOR_FREE] = {"allocator_free", "free, held by the allocator"},
    [RESIDENT_RUNTIME_HEAP] = {"runtime_heap", "the runtime's heap"},
    [RESIDENT_MAPPINGS] = {"other_mappings", "other mappings"},
    [RESIDENT_STACKS] = {"stacks", "stacks"},
    [RESIDENT_LAZILY_FREED] = {"lazily_freed", "given back (MADV_FREE)"},
    [RESIDENT_FILES] = {"files", "files (code, mapped data)"},
    [RESIDENT_PROFILER] = {"profiler", "the profiler"},
    [RESIDENT_UNEXPLAINED] = {"unexplained", "unexplained"},
};

const char *resident_part_key(enum resident_part part)
{
    return part_names[part].key;
}

const char *resident_part_label(enum resident_part part)
{
    return part_names[part].label;
}
