#include "report/output/series/metrics.h"

#include "report/profile/owner.h"

#include <math.h>

/* These multiply the number of top sites that was asked for. See metrics_choose_sites(). */
enum { MOST_SERIES_FACTOR = 4, MOST_SERIES_FACTOR_IF_DOMINANT = 5 };

static const double DOMINANT_SHARE = 0.1;

static const struct {
    const char *key;
    unsigned needs;
    bool is_count;
} figures[FIGURE_COUNT] = {
    [FIGURE_LIVE_BYTES] = {"live_bytes", HAS_LIVE, false},
    [FIGURE_LIVE_OBJECTS] = {"live_objects", HAS_LIVE, true},
    [FIGURE_ALLOCATED_BYTES] = {"allocated_bytes", HAS_ALLOC, false},
    [FIGURE_ALLOCATED_OBJECTS] = {"allocated_objects", HAS_ALLOC, true},
};

const char *figure_key(enum figure_id figure)
{
    return figures[figure].key;
}

bool process_has_figure(const struct process *process, enum figure_id figure)
{
    if (process->unitless || (process->without_counts && figures[figure].is_count))
        return false;
    return process->has & figures[figure].needs;
}

double row_figure(const struct metric_row *row, enum figure_id figure)
{
    return row->figures[figure] > 0 ? fmin(round(row->figures[figure]), 0x1p62) : 0;
}

void metrics_start(struct metrics *metrics, const struct view *view, uint32_t process)
{
    *metrics = (struct metrics){.view = view, .process = process, .time = -INFINITY};
}

static struct metric_row *site_of(struct metrics *metrics, uint32_t path)
{
    const struct view *view = metrics->view;
    uint32_t step = metrics->by_owner ? path_owner(view, path) : view->paths.items[path].depth - 1;
    const char *name = step_label(view, &view->paths.items[path].steps[step]);
    bool added;
    uint32_t index = map_intern(&metrics->site_index, name, strlen(name), &added);
    if (added)
        array_push(&metrics->sites, (struct metric_row){.name = name});
    return &metrics->sites.items[index];
}

static void add_change(struct metrics *metrics, uint32_t path, const struct change *change)
{
    enum heap heap = change->heap;
    metrics->heaps[heap].name = heap_name(heap);

    struct metric_row *rows[] = {&metrics->heaps[heap], site_of(metrics, path)};
    bool allocated = change->kind == CHANGE_ALLOCATED;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        double *sums = rows[i]->figures;
        sums[FIGURE_LIVE_BYTES] += change_sign(change) * change->amount->bytes;
        sums[FIGURE_LIVE_OBJECTS] += change_sign(change) * change->amount->objects;
        sums[FIGURE_ALLOCATED_BYTES] += allocated ? change->amount->bytes : 0;
        sums[FIGURE_ALLOCATED_OBJECTS] += allocated ? change->amount->objects : 0;
    }
}

void metrics_advance(struct metrics *metrics, double time)
{
    array_each(moment, view_moments(metrics->view, metrics->process)) {
        if (moment->end > metrics->time && view_counts(metrics->view, moment, time))
            for (struct walk at = walk_of(metrics->view, moment); walk_next(&at);)
                add_change(metrics, at.path, at.change);
    }
    metrics->time = time;
}

void metrics_free(struct metrics *metrics)
{
    array_free(&metrics->sites);
    map_free(&metrics->site_index);
}

static uint64_t site_hash(const struct metric_row *site)
{
    return hash_bytes(site->name, strlen(site->name));
}

static int by_falling_figure(const void *left, const void *right, void *figure)
{
    const struct metric_row *a = left, *b = right;
    double x = a->figures[*(enum figure_id *)figure], y = b->figures[*(enum figure_id *)figure];
    return x != y ? (x < y) - (x > y) : strcmp(a->name, b->name);
}

static void admit_top_sites(struct metric_rows *all, enum figure_id figure, size_t top,
                            struct map *chosen)
{
    qsort_r(all->rows.items, all->rows.count, sizeof *all->rows.items, by_falling_figure, &figure);
    double total = 0;
    array_each(site, &all->rows)
        total += site->figures[figure];
    for (size_t i = 0; i < top && i < all->rows.count; i++) {
        const struct metric_row *site = &all->rows.items[i];
        bool dominant =
            figure == FIGURE_LIVE_BYTES && site->figures[figure] >= DOMINANT_SHARE * total;
        size_t most = top * (dominant ? MOST_SERIES_FACTOR_IF_DOMINANT : MOST_SERIES_FACTOR);
        uint64_t hash = site_hash(site);
        if (site->figures[figure] > 0 && chosen->keys.count < most)
            map_intern(chosen, &hash, sizeof hash, NULL);
    }
}

struct metric_rows metrics_choose_sites(const struct metrics *metrics, size_t top,
                                        struct map *chosen)
{
    struct metric_rows sites = {0};
    array_each(site, &metrics->sites)
        array_push(&sites.rows, *site);
    if (top == 0 || !sites.rows.items) {
        sites.rows.count = 0;
        return sites;
    }
    admit_top_sites(&sites, FIGURE_ALLOCATED_BYTES, top, chosen);
    admit_top_sites(&sites, FIGURE_LIVE_BYTES, top, chosen);

    struct metric_row other = {.name = OTHER_SITES};
    size_t kept = 0;
    array_each(site, &sites.rows) {
        uint64_t hash = site_hash(site);
        if (map_find(chosen, &hash, sizeof hash) != MAP_ABSENT &&
            strcmp(site->name, OTHER_SITES) != 0) {
            sites.rows.items[kept++] = *site;
            continue;
        }
        for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++)
            other.figures[figure] += site->figures[figure];
    }
    sites.rows.count = kept;
    array_push(&sites.rows, other);
    return sites;
}
