#include "report/analysis/growth/leaks.h"

#include "report/analysis/growth/audit.h"
#include "report/analysis/growth/join.h"
#include "report/analysis/growth/mappings.h"
#include "report/analysis/growth/suppressions.h"
#include "report/analysis/growth/warm_up.h"
#include "report/base/progress.h"
#include "report/profile/chunks.h"

#include <math.h>

enum { FEWEST_SNAPSHOTS = 3, MOST_LOOKALIKES = 5 };

/* Why a run cannot be judged, or NULL. */
static const char *why_unjudged(const struct view *view, const struct run_members *members)
{
    uint32_t first = members->processes.items[0];
    const struct process *process = view_process(view, first);
    if (process->state == PROCESS_SNAPSHOT)
        return run_snapshot_count(view, members) < FEWEST_SNAPSHOTS
                   ? "the history is too short to judge; it takes at least 3 snapshots of one run"
                   : NULL;
    return fmin(process->duration, view->at - view_process_offset(view, first)) < SHORTEST_GROWTH
               ? "the run is too short to judge; it takes at least 1 s"
               : NULL;
}

/* A view hides the mappings unless it is asked for them. */
static const struct view *view_of_mappings(const struct view *view, struct leaks *leaks)
{
    if (view->selection.heaps)
        return view->heaps >> HEAP_MMAP & 1 ? view : NULL;
    struct selection selection = view->selection;
    selection.heaps = 1U << HEAP_MMAP;
    selection.chunks = CHUNKS_HIDDEN;
    selection.at = NULL;
    struct error error;
    leaks->mappings = xcalloc(1, sizeof *leaks->mappings);
    if (!view_open_beside(leaks->mappings, view, &selection, &error))
        return NULL;
    leaks->mappings->at = view->selection.at ? view->at : leaks->mappings->at;
    return leaks->mappings;
}

/* Pools can leak their chunks too, or fill them poorly. */
static const struct view *view_of_chunks(const struct view *view, struct leaks *leaks)
{
    struct view chunks;
    if (view->selection.heaps || !view_open_chunks(&chunks, view))
        return NULL;
    leaks->chunks = xcalloc(1, sizeof chunks);
    *leaks->chunks = chunks;
    return leaks->chunks;
}

/* `view` may be NULL. */
static struct search search_of(const struct view *view, const struct suppressions *suppressions,
                               size_t run_count)
{
    return (struct search){.view = view,
                           .suppressed = view ? suppressed_paths(suppressions, view) : NULL,
                           .loading = view ? loading_paths(view) : NULL,
                           .run_count = run_count};
}

/* A tag picks whole processes, and a label only some of their stacks. */
static bool selects_by_label(const struct view *view)
{
    for (size_t i = 0; i < view->selection.tag_count; i++)
        array_each(index, &view->processes)
            if (!process_tag(view_process(view, *index), view->selection.tags[i].key))
                return true;
    return false;
}

static void judge_runs(const struct view *view, const struct suppressions *suppressions,
                       const struct run_list *list, struct leaks *leaks)
{
    const struct selection *selection = &view->selection;
    const struct view *mappings = view_of_mappings(view, leaks);
    const struct view *chunks = view_of_chunks(view, leaks);
    struct searches searches = {
        .heaps = search_of(view, suppressions, leaks->run_count),
        .mappings = search_of(mappings, suppressions, leaks->run_count),
        .chunks = search_of(chunks, suppressions, leaks->run_count),
        .heap_paths = paths_on(view, GROUND_HEAP),
        .own_mappings = mappings ? paths_on(mappings, GROUND_PROGRAM) : NULL,
        .collectors_mappings = mappings ? paths_on(mappings, GROUND_COLLECTOR) : NULL,
        .is_whole = (!selection->heaps || selection->heaps == (1U << HEAP_COUNT) - 1) &&
                    !selection->focus && !selection->ignore && !selection->thread &&
                    !selects_by_label(view),
    };
    if (chunks)
        searches.chunk_paths = memset(xcalloc(chunks->paths.count, 1), true, chunks->paths.count);
    array_each(members, &list->runs) {
        if (list->runs.count > 1)
            progress_at(members - list->runs.items, list->runs.count);
        if (!why_unjudged(view, members))
            audit_run(&searches, members, leaks);
    }
    const struct search *each[] = {&searches.heaps, &searches.mappings, &searches.chunks};
    for (size_t i = 0; i < COUNT_OF(each); i++) {
        free(each[i]->suppressed);
        free(each[i]->loading);
    }
    free(searches.chunk_paths);
    free(searches.heap_paths);
    free(searches.own_mappings);
    free(searches.collectors_mappings);
}

static double duration_of(const struct view *view, const struct run_members *members)
{
    const struct process *processes = view->profile->processes.items;
    uint32_t first = members->processes.items[0], last = *array_last(&members->processes);
    double start = view_process_offset(view, first);
    if (processes[first].state == PROCESS_SNAPSHOT)
        start += processes[first].duration;
    return fmin(view_process_offset(view, last) + processes[last].duration, view->at) - start;
}

static int by_rate(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    if (a->bytes_per_second != b->bytes_per_second)
        return a->bytes_per_second > b->bytes_per_second ? -1 : 1;
    return strcmp(a->function, b->function);
}

static int by_live(const void *left, const void *right)
{
    const struct lookalike *a = left, *b = right;
    return (a->live < b->live) - (a->live > b->live);
}

/* Keeps the largest, as far as they are large beside the rest and grow in no other process. */
static void choose_lookalikes(struct leaks *leaks)
{
    const struct leak_list *growing[] = {&leaks->found, &leaks->undecided};
    array_sort(&leaks->lookalikes, by_live);
    double largest = 0;
    size_t kept = 0;
    array_each(lookalike, &leaks->lookalikes) {
        bool grows = false;
        largest = fmax(largest, lookalike->live);
        for (size_t i = 0; i < COUNT_OF(growing); i++) {
            array_each(leak, growing[i]) {
                grows |= strcmp(leak->label, lookalike->label) == 0;
                array_each(part, &leak->parts)
                    grows |= strcmp(part->label, lookalike->label) == 0;
                largest = fmax(largest, leak->live);
            }
        }
        if (!grows && lookalike->live >= LOOKALIKE_SHARE * largest && kept < MOST_LOOKALIKES)
            leaks->lookalikes.items[kept++] = *lookalike;
    }
    leaks->lookalikes.count = kept;
}

static void rank(const struct view *view, struct leaks *leaks)
{
    leaks->total_growth = join_processes(view, &leaks->found);
    leaks->undecided_growth = join_processes(view, &leaks->undecided);
    drop_settled(&leaks->found, &leaks->undecided, &leaks->undecided_growth);
    join_processes(view, &leaks->suppressed);
    array_sort(&leaks->found, by_rate);
    array_sort(&leaks->suppressed, by_rate);
    array_sort(&leaks->undecided, by_rate);
    choose_lookalikes(leaks);
}

void leaks_find(const struct view *view, const struct suppressions *suppressions,
                struct leaks *leaks)
{
    PROGRESS("Looking for leaks");
    *leaks = (struct leaks){.unjudged = "the input does not say what memory is live",
                            .unseen = view_unseen(view)};
    struct run_list list = run_list_of(view);
    array_each(members, &list.runs) {
        const char *reason = why_unjudged(view, members);
        leaks->unjudged = reason ? reason : leaks->unjudged;
        (*(reason ? &leaks->short_run_count : &leaks->run_count))++;
        leaks->duration = fmax(leaks->duration, duration_of(view, members));
    }
    if (leaks->run_count > 0) {
        leaks->unjudged = NULL;
        judge_runs(view, suppressions, &list, leaks);
        rank(view, leaks);
    }
    /* Go makes no call as it exits, so its recording ends with its last native allocation. */
    if (leaks->run_count == 0 && leaks->unseen)
        leaks->unjudged = "too little of the run was recorded to judge";
    if (view_selects_nothing(view) && (!leaks->mappings || leaks->mappings->paths.count == 0))
        leaks->unjudged = "the selectors leave nothing to examine";
    run_list_free(&list);
}

void leaks_free(struct leaks *leaks)
{
    struct leak_list *lists[] = {&leaks->found, &leaks->suppressed, &leaks->undecided};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        array_each(leak, lists[i])
            array_free(&leak->parts);
        array_free(lists[i]);
    }
    array_free(&leaks->lookalikes);
    if (leaks->mappings)
        view_close(leaks->mappings);
    free(leaks->mappings);
    if (leaks->chunks)
        view_close(leaks->chunks);
    free(leaks->chunks);
    leaks->mappings = leaks->chunks = NULL;
}

char *leaks_scope(const struct leaks *leaks)
{
    char *sites =
        xasprintf("The smallest steady leak that would reliably have been seen in a function is "
                  "about %s; a smaller --interval lowers that.%s",
                  format_bytes(leaks->smallest_growth).text,
                  leaks->lacks_births ? " The input does not say when freed blocks were born, so a "
                                        "larger one can hide beneath ups and downs."
                                      : "");
    char *scope;
    if (!leaks->unaccounted)
        scope = xasprintf(
            "%s In the rest of the resident memory, %s would show. Past the first quarter of "
            "the run, the resident memory %s by %s in all.",
            sites, format_bytes(LEAST_RESIDENT_GROWTH).text,
            leaks->resident_growth < 0 ? "fell" : "rose",
            format_bytes(fabs(leaks->resident_growth)).text);
    else if (leaks->unaccounted_count < leaks->run_count)
        scope =
            xasprintf("%s The resident memory was not checked in %zu of %zu processes, because %s.",
                      sites, leaks->unaccounted_count, leaks->run_count, leaks->unaccounted);
    else
        scope = xasprintf("%s The resident memory was not checked, because %s.", sites,
                          leaks->unaccounted);
    free(sites);
    return scope;
}
