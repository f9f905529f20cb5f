#include "report/analysis/growth/partition.h"

#include "report/profile/owner.h"

/* n samples stand sqrt(n) deviations out, and no threshold is below 3. */
enum { FEWEST_SAMPLES = 9 };

enum { DEEPEST_SPLIT = 5 };

const struct step *step_of(const struct search *search, const struct track *track,
                           uint32_t outwards)
{
    uint32_t blamed = path_owner(search->view, track->path);
    const struct step *steps = search->view->paths.items[track->path].steps;
    return outwards <= blamed ? &steps[blamed - outwards] : NULL;
}

static uint64_t key_of(const struct search *search, const struct track *track, uint32_t level)
{
    const struct step *step = step_of(search, track, level / 2);
    if (!step)
        return UINT64_MAX;
    if (level % 2)
        return step_line(search->view, step);
    if (level > 0)
        return step->name;
    uint64_t kind = 4 * path_heap(search->view, track->path) + 2 * search->suppressed[track->path] +
                    search->loading[track->path];
    return kind << 32 | step->name;
}

/* For a loop that asks each track for a key, which would miss the cache every time. */
__attribute__((always_inline)) static inline void
prefetch_key(const struct search *search, const struct track **tracks, size_t left, uint32_t level)
{
    enum { AHEAD = 16 };
    if (left > 2 * AHEAD) {
        __builtin_prefetch(tracks[2 * AHEAD]);
        __builtin_prefetch(step_of(search, tracks[AHEAD], level / 2));
    }
}

/* The first level from `level` on at which two tracks differ, or `end` if there is none before. */
static uint32_t parting_level(const struct search *search, const struct track *left,
                              const struct track *right, uint32_t level, uint32_t end)
{
    for (; level < end; level++) {
        uint64_t key = key_of(search, left, level);
        if (key != key_of(search, right, level))
            return level;
        if (key == UINT64_MAX)
            break;
    }
    return end;
}

bool track_precedes(const struct search *search, const struct track *a, const struct track *b)
{
    uint32_t level = parting_level(search, a, b, 0, NONE);
    return level == NONE ? a->path < b->path : key_of(search, a, level) < key_of(search, b, level);
}

uint32_t split_level(const struct search *search, struct site site)
{
    return parting_level(search, first_track(site), site.bundles[site.count - 1]->tracks[0], 0,
                         NONE);
}

bool take_part(const struct search *search, struct site *rest, uint32_t level, struct site *part)
{
    *part = (struct site){rest->bundles, 0};
    while (part->count < rest->count && key_of(search, rest->bundles[part->count]->tracks[0],
                                               level) == key_of(search, first_track(*rest), level))
        part->count++;
    rest->bundles += part->count;
    rest->count -= part->count;
    return part->count > 0;
}

/* A site with too few samples could never pass, so it is neither tested nor counted. */
static bool holds_enough(const struct search *search, struct estimate held)
{
    return held.value >= search->criteria.least_growth &&
           held.value * held.value >= FEWEST_SAMPLES * held.variance;
}

bool is_worth_testing(const struct search *search, struct site site)
{
    return holds_enough(search, site_held(site));
}

/* The tracks that have one key at some level. */
struct part {
    uint64_t key;
    uint32_t number; /* in order of appearance */
    size_t count;
    struct estimate held;
};

struct parts {
    struct part *items;
    size_t count, capacity;
};

static int by_key(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* A counting sort, as there are far fewer keys than tracks. The caller frees the array. */
static struct parts sort_tracks(const struct search *search, const struct track **tracks,
                                size_t count, uint32_t level)
{
    struct parts parts = {0};
    array_reserve(&parts, 1);
    struct map keys = {0};
    struct numbered {
        const struct track *track;
        uint64_t key;
    } *numbered = xreallocarray(NULL, count, sizeof *numbered);
    for (size_t i = 0; i < count; i++) {
        prefetch_key(search, tracks + i, count - i, level);
        numbered[i] = (struct numbered){tracks[i], key_of(search, tracks[i], level)};
    }
    for (struct numbered *at = numbered; at < numbered + count; at++) {
        uint32_t number = map_intern(&keys, &at->key, sizeof at->key, NULL);
        if (number == parts.count)
            array_push(&parts, (struct part){.key = at->key, .number = number});
        parts.items[number].count++;
        estimate_add(&parts.items[number].held, at->track->held);
        at->key = number;
    }
    array_sort(&parts, by_key);
    size_t *places = xcalloc(parts.count, sizeof *places), place = 0;
    array_each(part, &parts) {
        places[part->number] = place;
        place += part->count;
    }
    for (size_t i = 0; i < count; i++)
        tracks[places[numbered[i].key]++] = numbered[i].track;
    free(places);
    free(numbered);
    map_free(&keys);
    return parts;
}

static void split(struct search *search, const struct track **tracks, size_t count, uint32_t level,
                  int splits)
{
    struct parts parts = sort_tracks(search, tracks, count, level);
    array_each(part, &parts) {
        bool is_tested = holds_enough(search, part->held);
        uint32_t next = NONE;
        for (size_t i = 1; is_tested && splits < DEEPEST_SPLIT && i < part->count; i++) {
            prefetch_key(search, tracks + i, part->count - i, level + 1);
            next = parting_level(search, tracks[0], tracks[i], level + 1, next);
        }
        search->site_count += is_tested;
        if (next == NONE)
            array_push(&search->bundles.all,
                       (struct bundle){.tracks = tracks, .track_count = part->count});
        else
            split(search, tracks, part->count, next, splits + 1);
        tracks += part->count;
    }
    array_free(&parts);
}

void partition_tracks(struct search *search)
{
    const struct run *run = search->run;
    const struct track **tracks = xcalloc(run->tracks.count, sizeof *tracks);
    for (size_t i = 0; i < run->tracks.count; i++)
        tracks[i] = &run->tracks.items[i];
    search->bundles.tracks = tracks;
    split(search, tracks, run->tracks.count, 0, 0);
    bundles_sum(&search->bundles, search->view, run);
}
