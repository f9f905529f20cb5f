#include "preload/track/extents.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/base/table.h"
#include "preload/host/lineage.h"
#include "preload/record/identity.h"

enum { EFFORT = 100 * 1000, LAST_EFFORT = 4 * EFFORT, PLACES_PER_PASS = 8192 };

/* Laid out as struct extent_list, which is how the command reads it. */
static struct {
    uint64_t start_us, has_forked;
    struct table classes[EXTENT_CLASSES];
} list;

_Static_assert(sizeof list == sizeof(struct extent_list), "the command reads the list");

struct sums {
    uint64_t bytes, probed, resident, lazily_freed;
};

/* What a survey found of one stack, in place of what was known. */
struct finding {
    uint64_t stack;
    int64_t seen, resident;
};

static struct {
    struct lock lock;
    size_t cursors[EXTENT_CLASSES];
    struct sums sums[EXTENT_KINDS];
    struct table findings;
    bool were_advised;
} extents;

void extents_start(bool inherited)
{
    memset(&list, 0, sizeof list);
    memset(&extents, 0, sizeof extents);
    list.start_us = lineage.start_wall_us;
    list.has_forked = inherited;
    identity_set_extents(&list);
}

void extents_release(void)
{
    if (!lock_acquire(&extents.lock))
        return;
    for (size_t i = 0; i < EXTENT_CLASSES; i++)
        table_release(&list.classes[i], sizeof(struct extent));
    table_release(&extents.findings, sizeof(struct finding));
    lock_release(&extents.lock);
}

void extents_before_fork(void)
{
    STORE_RELAXED(list.has_forked, true);
}

static struct table *table_of(const struct extent *extent)
{
    return &list.classes[extent_class_of(extent)];
}

/* The sign is 1 or -1. */
static void count(const struct extent *extent, uint64_t sign)
{
    struct sums *sums = &extents.sums[extent->kind];
    sums->bytes += sign * extent->bytes;
    sums->probed += extent->state == EXTENT_NEW ? 0 : sign * extent->bytes;
    sums->resident += sign * extent->resident;
    sums->lazily_freed += sign * extent->lazily_freed;
}

static void forget(const struct extent *extent)
{
    count(extent, -1);
    if (extent->state == EXTENT_RECORDED)
        recorder_seen(extent->stack, -(int64_t)extent->bytes, -(int64_t)extent->resident);
}

void extents_add(enum extent_kind kind, uintptr_t start, size_t size, uint64_t bytes,
                 const struct sample *sample)
{
    struct extent extent = {
        start,       size, bytes, .stack = sample->stack, .born_ms = sample->time_us / 1000,
        .kind = kind};
    if (start == 0 || !lock_acquire(&extents.lock))
        return;
    bool added;
    struct extent *place = table_insert(table_of(&extent), sizeof extent, start, &added);
    if (place && !added)
        forget(place);
    if (place) {
        *place = extent;
        count(place, 1);
    }
    lock_release(&extents.lock);
}

void extents_remove(enum extent_kind kind, uintptr_t start, size_t size)
{
    struct table *table = table_of(&(struct extent){.size = size, .kind = kind});
    if (!lock_acquire(&extents.lock))
        return;
    struct extent *extent = start ? table_find(table, sizeof *extent, start) : NULL;
    if (extent) {
        forget(extent);
        table_remove(table, sizeof *extent, extent);
    }
    lock_release(&extents.lock);
}

void extents_advise(uintptr_t start, size_t size, uint64_t advised)
{
    struct table *table = table_of(&(struct extent){.size = size, .kind = EXTENT_MAPPING});
    STORE_RELAXED(extents.were_advised, true);
    if (!lock_acquire(&extents.lock))
        return;
    struct extent *extent = start ? table_find(table, sizeof *extent, start) : NULL;
    if (extent)
        extent->advised += advised;
    lock_release(&extents.lock);
}

bool extents_were_advised(void)
{
    return LOAD_RELAXED(extents.were_advised);
}

struct survey {
    struct prober prober;
    uint32_t now_ms;
    bool is_last, has_failed;
};

static void probe(struct survey *survey, struct extent *extent, int64_t giants_effort)
{
    struct extent before = *extent;
    bool was_recorded = before.state == EXTENT_RECORDED;
    if (!extent_probe(&survey->prober, extent, giants_effort)) {
        survey->has_failed = true;
        return;
    }
    bool is_young = !was_recorded && !survey->is_last &&
                    (int32_t)(survey->now_ms - extent->born_ms) < EXTENT_YOUTH_MS;
    extent->state = is_young ? EXTENT_PROBED : EXTENT_RECORDED;
    if (!is_young && (!was_recorded || extent->resident != before.resident)) {
        struct finding *finding =
            table_insert(&extents.findings, sizeof *finding, extent->stack, NULL);
        if (!finding) {
            *extent = before;
            return;
        }
        finding->seen += was_recorded ? 0 : (int64_t)extent->bytes;
        finding->resident += (int64_t)(extent->resident - (was_recorded ? before.resident : 0));
    }
    count(&before, -1);
    count(extent, 1);
}

/* Returns how many places it got through before the effort was down to `reserve`. */
static size_t pass_over(struct survey *survey, enum extent_class class, bool recorded_ones,
                        int64_t reserve)
{
    const struct table *table = &list.classes[class];
    int64_t giants_effort = EFFORT / 2 / (int64_t)table->count;
    size_t done = 0;
    for (; done < LESSER(table->capacity, PLACES_PER_PASS) && survey->prober.effort > reserve;
         done++) {
        struct extent *extent =
            table_at(table, sizeof *extent, (extents.cursors[class] + done) % table->capacity);
        if (extent && (extent->state == EXTENT_RECORDED) == recorded_ones)
            probe(survey, extent, giants_effort);
    }
    return done;
}

/* A class leaves what it does not need to the next. Old extents get at most half of its share. */
static void survey_classes(struct survey *survey)
{
    for (enum extent_class class = 0; class < EXTENT_CLASSES; class ++) {
        int64_t sharers = 0, effort = survey->prober.effort;
        if (list.classes[class].count == 0)
            continue;
        for (enum extent_class later = class; later < EXTENT_CLASSES; later++)
            sharers += list.classes[later].count > 0;
        int64_t share = effort / GREATER(sharers, 1);
        size_t done = pass_over(survey, class, true, effort - share / 2);
        pass_over(survey, class, false, effort - share);
        extents.cursors[class] += done;
    }
}

/* Those that were never probed are taken to be like the others. */
static uint64_t estimate(enum extent_kind kind, uint64_t of_probed)
{
    const struct sums *sums = &extents.sums[kind];
    return sums->probed ? (uint64_t)((double)of_probed * (double)sums->bytes / (double)sums->probed)
                        : 0;
}

static void set_vitals(struct vitals *vitals)
{
    const struct sums *mappings = &extents.sums[EXTENT_MAPPING];
    vitals_set(vitals, VITAL_MAPPINGS_RESIDENT, estimate(EXTENT_MAPPING, mappings->resident));
    vitals_set(vitals, VITAL_THREAD_STACKS,
               estimate(EXTENT_THREAD_STACK, extents.sums[EXTENT_THREAD_STACK].resident));
    if (!vitals_has(vitals, VITAL_LAZILY_FREED) && mappings->lazily_freed > 0)
        vitals_set(vitals, VITAL_LAZILY_FREED, estimate(EXTENT_MAPPING, mappings->lazily_freed));
}

static long read_page_map(int file, void *buffer, size_t size, uint64_t offset)
{
    return SYS(SYS_pread64, file, buffer, size, offset);
}

void extents_survey(int page_map, bool is_last, struct vitals *vitals)
{
    static struct survey survey;
    survey.prober.read = read_page_map;
    survey.prober.page_map = page_map;
    survey.prober.has_forked = LOAD_RELAXED(list.has_forked);
    survey.prober.effort = is_last ? LAST_EFFORT : EFFORT;
    survey.prober.lazily_freed = vitals_has(vitals, VITAL_LAZILY_FREED)
                                     ? vitals->value[VITAL_LAZILY_FREED]
                                     : LAZILY_FREED_UNKNOWN;
    survey.now_ms = recorder_clock() / 1000;
    survey.is_last = is_last;
    survey.has_failed = false;
    if (!lock_acquire(&extents.lock))
        return;
    survey_classes(&survey);
    if (!survey.has_failed)
        set_vitals(vitals);
    lock_release(&extents.lock);
}

void extents_record(void)
{
    if (!lock_acquire(&extents.lock))
        return;
    for (size_t place = 0; extents.findings.count > 0 && place < extents.findings.capacity;
         place++) {
        const struct finding *finding = table_at(&extents.findings, sizeof *finding, place);
        if (finding)
            recorder_seen(finding->stack, finding->seen, finding->resident);
    }
    table_clear(&extents.findings, sizeof(struct finding));
    lock_release(&extents.lock);
}
