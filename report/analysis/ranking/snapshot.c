#include "report/analysis/ranking/snapshot.h"

#include "format/extents.h"
#include "format/pools.h"
#include "report/analysis/process/residency.h"
#include "report/base/progress.h"
#include "report/profile/lifetime.h"
#include "report/profile/residence.h"

#include <math.h>

typedef const char *pair_lookup(const struct process *process, const char *key);

/* Equal strings of a profile are one pointer. */
static void keep_common(struct pairs *common, const struct view *view, const struct pairs *first,
                        pair_lookup *lookup)
{
    array_each(pair, first) {
        size_t agreeing = 1;
        while (agreeing < view->processes.count &&
               lookup(selected_process(view, agreeing), pair->key) == pair->value)
            agreeing++;
        if (agreeing == view->processes.count && strcmp(pair->key, FACT_SNAPSHOT) != 0 &&
            strcmp(pair->key, FACT_EXTENTS) != 0)
            array_push(common, *pair);
    }
}

static struct pair *find_pair(const struct pairs *pairs, const char *key)
{
    array_each(pair, pairs) {
        if (strcmp(pair->key, key) == 0)
            return pair;
    }
    return NULL;
}

static void add_missing_fact(struct snapshot *snapshot, const char *key, char *value)
{
    if (!find_pair(&snapshot->facts, key))
        array_push(&snapshot->facts, (struct pair){key, strings_add(&snapshot->strings, value)});
    free(value);
}

static void describe(struct snapshot *snapshot, const struct view *view)
{
    const struct process *first = selected_process(view, 0);
    keep_common(&snapshot->facts, view, &first->facts, process_fact);
    keep_common(&snapshot->tags, view, &first->tags, process_tag);
    snapshot->has = HAS_ALLOC | HAS_LIVE;
    double interval = 0;
    for (size_t i = 0; i < view->processes.count; i++) {
        const struct process *process = selected_process(view, i);
        snapshot->has &= process->has;
        interval = fmax(interval, process->interval);
        array_each(note, &process->notes) {
            if (!find_pair(&snapshot->notes, note->key))
                array_push(&snapshot->notes, *note);
        }
    }
    add_missing_fact(snapshot, FACT_PROGRAM, xstrdup(first->program));
    if (view->origin > 0)
        add_missing_fact(snapshot, FACT_START, xasprintf("%.0f", view->origin * 1e6));
    if (interval > 0)
        add_missing_fact(snapshot, FACT_INTERVAL, xasprintf("%.0f", interval));
    snapshot->time = fmax(fmin(view->at, view->duration), 0);
    if (view->processes.count == 1)
        snapshot->has_vitals = resident_vitals_at(
            first, view_process_time(view, view->processes.items[0]), &snapshot->vitals);
}

static const char *join_labels(struct snapshot *snapshot, const char *first, const char *second)
{
    if (!first[0] || !second[0])
        return strings_add(&snapshot->strings, first[0] ? first : second);
    char *joined = xasprintf("%s%c%s", first, LABEL_SEPARATOR, second);
    const char *kept = strings_add(&snapshot->strings, joined);
    free(joined);
    return kept;
}

static const char *own_tags_of(struct snapshot *snapshot, const struct process *process)
{
    const char *labels = "";
    array_each(tag, &process->tags) {
        if (!find_pair(&snapshot->tags, tag->key)) {
            char *label = xasprintf("%s=%s", tag->key, tag->value);
            labels = join_labels(snapshot, labels, label);
            free(label);
        }
    }
    return labels;
}

static void add_process(struct snapshot *snapshot, struct map *row_index, const struct view *view,
                        uint32_t index)
{
    const struct process *process = view_process(view, index);
    const char *tags = own_tags_of(snapshot, process);
    if (process->state == PROCESS_SNAPSHOT && !view_counts_process(view, index))
        return;
    array_each(moment, view_moments(view, index)) {
        for (struct walk at = walk_of(view, moment);
             view_counts(view, moment, view->at) && walk_next(&at);) {
            const struct change *change = at.change;
            bool added;
            uint64_t key[] = {(uint64_t)change->stack << 32 | change->kind, (uintptr_t)tags};
            uint32_t row = map_intern(row_index, key, sizeof key, &added);
            if (added) {
                const char *own = view->profile->stacks.items[change->stack].labels;
                array_push(&snapshot->rows,
                           (struct snapshot_row){change->stack, change->kind,
                                                 join_labels(snapshot, own, tags), .amount = {0}});
            }
            amount_add(&snapshot->rows.items[row].amount, change->amount);
        }
    }
}

/* As rows of what was seen: all that is live, and its resident share. */
static void add_residence(struct snapshot *snapshot, const struct view *view, uint32_t index)
{
    const struct process *process = view_process(view, index);
    const char *tags = own_tags_of(snapshot, process);
    double time;
    if (!view_holds_process(view, index, view->at, &time))
        return;
    struct residence residence = residence_open(view->profile, process);
    residence_advance(&residence, time);
    array_each(stack, &residence.stacks) {
        const struct stack *own = &view->profile->stacks.items[stack->stack];
        bool is_large =
            stack->live >= stack->objects * SMALLEST_BLOCK_EXTENT || own->heap == HEAP_MMAP;
        if (stack->live > 0 && is_large && view_path_of(view, index, stack->stack) != NONE)
            array_push(&snapshot->rows,
                       (struct snapshot_row){
                           stack->stack,
                           CHANGE_SEEN,
                           join_labels(snapshot, own->labels, tags),
                           {stack->live, stack->live * stack->share / OBJECT_UNIT, 0, 0}});
    }
    residence_close(&residence);
}

static void mark_chunks(struct snapshot *snapshot)
{
    for (size_t i = snapshot->rows.count; i-- > 0;) {
        struct snapshot_row row = snapshot->rows.items[i];
        if (row.kind == CHANGE_ALLOCATED && snapshot->profile->stacks.items[row.stack].is_chunk)
            array_push(&snapshot->rows, (struct snapshot_row){.stack = row.stack,
                                                              .kind = CHANGE_CHUNK,
                                                              .labels = row.labels,
                                                              .amount.bytes = 1});
    }
}

static bool add_processes(struct snapshot *snapshot, const struct view *view, struct error *error)
{
    const char *hint = "Convert it with heapprof export --format pprof.";
    if (view->processes.count == 0)
        return fail(error, "no process is selected");
    const char *path = selected_process(view, 0)->path;
    if (selected_process(view, 0)->unitless)
        return fail_with_hint(error, hint, "%s: a snapshot holds bytes, and this does not", path);
    describe(snapshot, view);
    struct map row_index = {0};
    array_each(index, &view->processes)
        add_process(snapshot, &row_index, view, *index);
    map_free(&row_index);
    mark_chunks(snapshot);
    bool has_residence = true;
    array_each(index, &view->processes)
        has_residence &= process_has_residence(view_process(view, *index));
    for (size_t i = 0; has_residence && i < view->processes.count; i++)
        add_residence(snapshot, view, view->processes.items[i]);
    if (has_residence)
        add_missing_fact(snapshot, FACT_EXTENTS, xstrdup("0"));
    array_each(row, &snapshot->rows) {
        if (row->amount.bytes < 0 || row->amount.objects < 0)
            return fail_with_hint(error, hint, "%s: a snapshot cannot hold negative figures", path);
    }
    return true;
}

bool snapshot_take(struct snapshot *snapshot, const struct profile *profile,
                   const struct selection *selection, struct error *error)
{
    PROGRESS("Summing stacks");
    *snapshot = (struct snapshot){.profile = profile};
    /* The peak is that of the heaps that other commands show, and then all heaps are kept. */
    struct view view;
    if (!view_open(&view, profile, selection, error))
        return false;
    if (selection->heaps == 0) {
        double at = view.at;
        struct selection everything = *selection;
        everything.heaps = (1U << HEAP_COUNT) - 1;
        everything.chunks = CHUNKS_KEPT;
        view_close(&view);
        if (!view_open(&view, profile, &everything, error))
            return false;
        view.at = at;
    }
    bool taken = add_processes(snapshot, &view, error);
    view_close(&view);
    return taken;
}

void snapshot_free(struct snapshot *snapshot)
{
    array_free(&snapshot->facts);
    array_free(&snapshot->tags);
    array_free(&snapshot->notes);
    array_free(&snapshot->rows);
    strings_free(&snapshot->strings);
}
