#include "report/output/metrics.h"

#include "report/base/text.h"

#include <ctype.h>
#include <math.h>

enum {
    MOST_LABELS = 20, /* Pyroscope allows 30, its own and each sample's among them */
    LONGEST_KEY = 64,
    WIDEST_VALUE = 200,
    LONGEST_VALUE = 1000, /* in bytes, which characters without width would leave unbounded */
};

static const struct {
    const char *key;
    unsigned needs;
} figures[FIGURE_COUNT] = {
    [FIGURE_LIVE_BYTES] = {"live_bytes", HAS_LIVE},
    [FIGURE_LIVE_OBJECTS] = {"live_objects", HAS_LIVE},
    [FIGURE_ALLOCATED_BYTES] = {"allocated_bytes", HAS_ALLOC},
    [FIGURE_ALLOCATED_OBJECTS] = {"allocated_objects", HAS_ALLOC},
};

const char *figure_key(enum figure_id figure)
{
    return figures[figure].key;
}

bool process_has_figure(const struct process *process, enum figure_id figure)
{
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

static struct metric_row *site_of(struct metrics *metrics, const struct path *path)
{
    const char *name = metrics->view->names.items[path->steps[path->depth - 1].name].text;
    bool added;
    uint32_t index = map_intern(&metrics->site_index, name, strlen(name), &added);
    if (added)
        array_push(&metrics->sites, (struct metric_row){.name = name});
    return &metrics->sites.items[index];
}

static void add_change(struct metrics *metrics, const struct change *change)
{
    const struct view *view = metrics->view;
    uint32_t path = view_path_of(view, metrics->process, change->stack);
    if (path == NONE)
        return;
    enum heap heap = view->profile->stacks.items[change->stack].heap;
    metrics->heaps[heap].name = heap_name(heap);

    struct metric_row *rows[] = {&metrics->heaps[heap], site_of(metrics, &view->paths.items[path])};
    bool allocated = change->kind == CHANGE_ALLOCATED;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        double *sums = rows[i]->figures;
        sums[FIGURE_LIVE_BYTES] += allocated ? change->amount.bytes : -change->amount.bytes;
        sums[FIGURE_LIVE_OBJECTS] += allocated ? change->amount.objects : -change->amount.objects;
        sums[FIGURE_ALLOCATED_BYTES] += allocated ? change->amount.bytes : 0;
        sums[FIGURE_ALLOCATED_OBJECTS] += allocated ? change->amount.objects : 0;
    }
}

void metrics_advance(struct metrics *metrics, double time)
{
    const struct process *process = &metrics->view->profile->processes.items[metrics->process];
    double offset = view_process_offset(metrics->view, metrics->process);
    array_each(tick, &process->ticks) {
        if (offset + tick->end <= metrics->time || offset + tick->end > time)
            continue;
        for (size_t i = 0; i < tick->change_count; i++)
            add_change(metrics, &process->changes.items[tick->first_change + i]);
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
        bool dominant = figure == FIGURE_LIVE_BYTES && site->figures[figure] >= total / 10;
        uint64_t hash = site_hash(site);
        if (site->figures[figure] > 0 && chosen->keys.count < (dominant ? 5 : 4) * top)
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

void keep_only_word_characters(char *text, const char *others)
{
    for (; *text; text++) {
        if (!(isascii(*text) && isalnum(*text)) && !strchr(others, *text))
            *text = '_';
    }
}

char *site_label(const char *name)
{
    char *label = text_fitted(name, WIDEST_VALUE);
    if (strcmp(label, name) == 0 && strlen(label) <= LONGEST_VALUE)
        return label;
    char *marked =
        xasprintf("%.*s #%08x", LONGEST_VALUE, label, (uint32_t)hash_bytes(name, strlen(name)));
    free(label);
    label = text_valid_utf8(marked);
    free(marked);
    return label;
}

/* A leading underscore marks a server's own labels. */
static char *label_key(const char *key)
{
    bool starts_well = isascii(*key) && isalpha(*key);
    char *word = xasprintf("%s%.*s", starts_well ? "" : "tag_", LONGEST_KEY, key);
    keep_only_word_characters(word, "");
    return word;
}

void labels_add(struct labels *labels, const char *key, const char *value)
{
    char *word = label_key(key), *line = site_label(value);
    bool wanted = *line && labels->pairs.count < MOST_LABELS;
    array_each(pair, &labels->pairs)
        wanted = wanted && strcmp(pair->key, word) != 0;
    if (wanted) {
        array_push(&labels->pairs, (struct pair){strings_add(&labels->texts, word),
                                                 strings_add(&labels->texts, line)});
    }
    free(word);
    free(line);
}

static void add_tag(struct labels *labels, struct pair tag, const char *const *reserved)
{
    char *word = label_key(tag.key);
    bool clashes = strcmp(word, "program") == 0 || strcmp(word, "pid") == 0;
    for (; *reserved; reserved++)
        clashes = clashes || strcmp(word, *reserved) == 0;
    char *key = xasprintf("%s%s", clashes ? "tag_" : "", word);
    labels_add(labels, key, tag.value);
    free(key);
    free(word);
}

void labels_add_process(struct labels *labels, const struct process *process,
                        const struct pair *extra, size_t extra_count, const char *const *reserved)
{
    char *pid = process->pid > 0 ? xasprintf("%ld", process->pid) : xstrdup("");
    labels_add(labels, "program",
               *process->program ? process->program : file_name_of(process->path));
    labels_add(labels, "pid", pid);
    free(pid);
    for (size_t i = 0; i < extra_count; i++)
        add_tag(labels, extra[i], reserved);
    /* Ahead of the rest, which may be too many: it tells apart two processes with one pid. */
    labels_add(labels, "host", process_tag(process, "host") ?: "");
    array_each(tag, &process->tags)
        add_tag(labels, *tag, reserved);
}

void labels_free(struct labels *labels)
{
    array_free(&labels->pairs);
    strings_free(&labels->texts);
}
