#include "report/analysis/growth/leaks.h"

#include "report/analysis/growth/account.h"
#include "report/analysis/growth/collections.h"
#include "report/analysis/growth/join.h"
#include "report/analysis/growth/mappings.h"
#include "report/analysis/growth/sites.h"
#include "report/analysis/growth/suppressions.h"
#include "report/analysis/process/limit.h"
#include "report/analysis/statistics.h"
#include "report/profile/owner.h"

#include <math.h>

/* The kernel's count is exact, but libraries, buffers and page tables move it by a little. */
static const double LEAST_RESIDENT_GROWTH = 4 << 20;

/* A site that holds less of the peak is not what a reader would suspect. */
static const double LOOKALIKE_SHARE = 0.05;

/* A runtime's compiler holds up to tens of mebibytes while a healthy program warms up. */
static const double COMPILER_ALLOWANCE = 64 << 20;

static const char COLLECTORS_HEAP[] = "[the collector's heap]";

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

static void project(const struct view *view, struct leak *leak)
{
    const struct process *process = view_process(view, leak->process);
    double time = leak->until - view_process_offset(view, leak->process);
    struct limit limit = process->state == PROCESS_ENDED ? (struct limit){0}
                                                         : nearest_limit(process, leak->heap, time);
    leak->limit = limit.bytes;
    leak->limit_name = limit.name;
    leak->seconds_to_limit = limit.name ? limit.room / leak->bytes_per_second : NAN;
}

static double trend_time(const struct run *run, size_t point)
{
    return run->start + (run->end - run->start) * ((double)point + 0.5) / TREND_POINTS;
}

/* `tries` is how many tests shared the chance of a false alarm. */
static struct leak leak_of_growth(const struct run *run, const struct growth *growth, double tries)
{
    double error = Z_95 * sqrt(growth->amount.variance);
    return (struct leak){
        .doubt = growth->course == COURSE_UNDECIDED ? growth->remark : NULL,
        .file = "",
        .process = run->process,
        .process_count = 1,
        .growth = growth->amount.value,
        .growth_error = error,
        .bytes_per_second = growth_rate(growth),
        .rate_error = error / (growth->until - growth->since),
        .since = growth->since,
        .until = growth->until,
        .confidence = fmax(0, 1 - tries * normal_tail(growth->z)),
    };
}

static struct leak leak_of(const struct search *search, const struct verdict *verdict)
{
    const struct run *run = search->run;
    struct leak leak = leak_of_growth(run, &verdict->growth,
                                      (double)(search->site_count + 1) * (double)search->run_count);
    leak.view = search->view;
    leak_set_site(&leak, verdict->path, verdict->step);
    leak.path_growth = verdict->path_share * leak.growth;
    leak.path_count = verdict->site.count;
    leak.heap = path_heap(search->view, verdict->path);
    for (size_t i = 0; i < TREND_POINTS; i++)
        leak.trend[i] = site_live_at(run, verdict->site, trend_time(run, i)).value;
    leak.live = site_live_at(run, verdict->site, run->clocks.time.to).value;
    leak.freed_at_exit =
        site_live_at(run, verdict->site, run->end).value < leak.live - leak.growth / 2;
    leak.may_be_garbage = is_collected(leak.heap) &&
                          !saw_major_collection(search->view, run, verdict->site, &verdict->growth);
    project(search->view, &leak);
    return leak;
}

static void add_lookalike(struct leaks *leaks, struct lookalike lookalike)
{
    array_each(known, &leaks->lookalikes) {
        if (strcmp(known->label, lookalike.label) == 0) {
            known->live += lookalike.live;
            return;
        }
    }
    array_push(&leaks->lookalikes, lookalike);
}

/* One run under judgement. */
struct hearing {
    struct leaks *leaks;
    struct leak_list found, suppressed, undecided;
    struct account account;
    bool has_account;
    double peak; /* of its heaps */
};

static void add_site_lookalike(struct hearing *hearing, const struct search *search,
                               const struct verdict *verdict, const char *reason)
{
    const struct step *step = &search->view->paths.items[verdict->path].steps[verdict->step];
    struct place place = step_place(search->view, step);
    double live = site_live_at(search->run, verdict->site, search->run->clocks.time.to).value;
    if (live >= LOOKALIKE_SHARE * hearing->peak)
        add_lookalike(
            hearing->leaks,
            (struct lookalike){step_name(search->view, step), step_label(search->view, step),
                               place.file, place.line, live,
                               reason ? reason : habit_of_site(search->run, verdict->site)});
}

static bool is_either(const char *name, const char *one, const char *other)
{
    return strcmp(name, one) == 0 || strcmp(name, other) == 0;
}

/* Why real and steady growth is no leak after all, or NULL. */
static const char *why_harmless(const struct leak *leak)
{
    if (is_either(leak->function, "[V8 collector]", "[JVM: garbage collector]"))
        return "grows with the heap that it collects";
    if (is_either(leak->function, "[V8 compiler]", "[JVM: compiler]") &&
        leak->growth < COMPILER_ALLOWANCE)
        return "grows while the program warms up";
    return NULL;
}

/* The resident share of what the growing sites of a search for mappings added meanwhile. */
static double resident_share(const struct hearing *hearing, const struct search *search,
                             const struct growth *growth)
{
    struct stretch time = account_covers(&hearing->account, past_warm_up(growth));
    double mapped = 0;
    array_each(verdict, &search->verdicts)
        if (verdict->growth.course != COURSE_STEADY)
            mapped += site_growth(search->run, verdict->site, time.from, time.to);
    if (!hearing->has_account || time.from >= time.to || mapped <= 0)
        return 1;
    /* Readings and ticks are out of step by a little. */
    double share = fmax(0, account_mapped_growth(&hearing->account, time)) / mapped;
    return share > 0.9 ? 1 : share;
}

/* A table that has doubled is still being filled only if the kernel's count goes on rising. */
static bool has_stalled(const struct hearing *hearing, const struct growth *growth)
{
    struct stretch since =
        account_covers(&hearing->account, (struct stretch){growth->until, INFINITY});
    if (!growth->doubles || !hearing->has_account)
        return false;
    since.from = fmax(since.from, (since.from + since.to) / 2);
    return since.to - since.from >= SHORTEST_GROWTH &&
           account_change(&hearing->account, ENTRY_KERNEL, since) <
               growth_rate(growth) * (since.to - since.from) / 8;
}

static void hear_verdict(struct hearing *hearing, const struct search *search,
                         struct verdict verdict)
{
    struct growth *growth = &verdict.growth;
    enum heap heap = path_heap(search->view, verdict.path);
    if (growth->course == COURSE_STEADY) {
        if (heap != HEAP_MMAP || search->view != hearing->leaks->mappings)
            add_site_lookalike(hearing, search, &verdict, growth->remark);
        return;
    }
    if (heap == HEAP_MMAP)
        growth->amount.value *= resident_share(hearing, search, growth);
    if (heap == HEAP_MMAP && growth->amount.value < LEAST_RESIDENT_GROWTH) {
        add_site_lookalike(hearing, search, &verdict,
                           "maps ever more, but little of it is resident");
        return;
    }
    if (has_stalled(hearing, growth))
        *growth = undecided(*growth, "It doubled again and again, but the process has not grown "
                                     "since. A longer run would tell if it doubles once more.");
    array_push(&hearing->account.claims,
               (struct claim){heap, {growth->since, growth->until}, growth->amount.value});
    struct leak leak = leak_of(search, &verdict);
    const char *reason = why_harmless(&leak);
    if (reason)
        add_site_lookalike(hearing, search, &verdict, reason);
    else if (!leak.doubt)
        array_push(verdict.suppressed ? &hearing->suppressed : &hearing->found, leak);
    else if (!verdict.suppressed)
        array_push(&hearing->undecided, leak);
}

/* Returns what growth had to meet. */
static struct criteria hear_sites(struct hearing *hearing, struct search search,
                                  const struct run *run)
{
    search.run = run;
    search_run(&search);
    array_each(verdict, &search.verdicts)
        hear_verdict(hearing, &search, *verdict);
    hearing->leaks->site_count += search.site_count;
    search_free(&search);
    return search.criteria;
}

static void hear_remainder(struct hearing *hearing, const struct view *view,
                           const struct run *collector, struct criteria criteria)
{
    const struct account *account = &hearing->account;
    criteria.least_growth = LEAST_RESIDENT_GROWTH;
    struct remainder remainder = account_remainder(account, &criteria, view, collector);
    struct growth whole = {.since = account->clocks.time.from, .until = account->clocks.time.to};
    hearing->leaks->resident_growth += account_change(account, ENTRY_KERNEL, past_warm_up(&whole));
    if (remainder.touched >= LEAST_RESIDENT_GROWTH)
        add_lookalike(hearing->leaks,
                      (struct lookalike){COLLECTORS_HEAP, COLLECTORS_HEAP, "", 0, remainder.touched,
                                         "is being touched, up to the size that it may have"});
    if (remainder.growth.course == COURSE_STEADY)
        return;
    struct leak leak = leak_of_growth(collector, &remainder.growth, 1);
    leak.function = leak.label = remainder.name;
    leak.cause = remainder.cause;
    leak.next_step = remainder.next_step;
    leak.live = leak.growth;
    for (size_t i = 0; i < TREND_POINTS; i++)
        leak.trend[i] = account_at(account, ENTRY_KERNEL, trend_time(collector, i));
    project(view, &leak);
    array_push(leak.doubt ? &hearing->undecided : &hearing->found, leak);
}

/* What is searched in every run. Each list of paths has an item for each of its view's. */
struct searches {
    struct search heaps, mappings; /* the second has no view if the selectors leave them out */
    bool *heap_paths, *own_mappings, *collectors_mappings;
    bool is_whole; /* the selectors leave nothing of a process out */
};

static void note_blind_spot(struct hearing *hearing, const struct run *run, bool is_whole)
{
    struct leaks *leaks = hearing->leaks;
    if (!is_whole) {
        leaks->unaccounted = "the selectors leave part of the process out";
    } else if (!hearing->has_account || hearing->account.has_gap) {
        leaks->unaccounted = hearing->has_account ? "its readings stop before the process does"
                                                  : "the input has too few readings of it";
        leaks->is_blind |= !run->of_snapshots;
    }
}

static void judge_run(const struct searches *searches, const struct run_members *members,
                      struct leaks *leaks)
{
    struct run run;
    run_read(searches->heaps.view, members, searches->heap_paths, &run);
    struct hearing hearing = {.leaks = leaks, .peak = run.peak};
    hearing.has_account = account_open(&hearing.account, searches->heaps.view, members, &run);
    struct criteria criteria = hear_sites(&hearing, searches->heaps, &run);
    leaks->smallest_growth = fmax(leaks->smallest_growth, smallest_leak(&criteria, run.interval));
    leaks->undated |= run.undated;
    note_blind_spot(&hearing, &run, searches->is_whole);
    run_free(&run);

    const struct view *mappings = searches->mappings.view;
    if (mappings) {
        run_read(mappings, members, searches->own_mappings, &run);
        hear_sites(&hearing, searches->mappings, &run);
        run_free(&run);
    }
    if (mappings && searches->is_whole && hearing.has_account) {
        run_read(mappings, members, searches->collectors_mappings, &run);
        hear_remainder(&hearing, mappings, &run, criteria);
        run_free(&run);
    }
    join_sites(&hearing.found, &leaks->found);
    join_sites(&hearing.suppressed, &leaks->suppressed);
    join_sites(&hearing.undecided, &leaks->undecided);
    account_free(&hearing.account);
}

/* A view hides the mappings unless it is asked for them. */
static const struct view *view_of_mappings(const struct view *view, struct leaks *leaks)
{
    if (view->selection.heaps)
        return view->heaps >> HEAP_MMAP & 1 ? view : NULL;
    struct selection selection = view->selection;
    selection.heaps = 1U << HEAP_MMAP;
    selection.at = NULL;
    struct error error;
    leaks->mappings = xcalloc(1, sizeof *leaks->mappings);
    if (!view_open(leaks->mappings, view->profile, &selection, &error))
        return NULL;
    leaks->mappings->at = view->selection.at ? view->at : leaks->mappings->at;
    return leaks->mappings;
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
    bool *suppressed = suppressed_paths(suppressions, view);
    bool *suppressed_mappings = mappings ? suppressed_paths(suppressions, mappings) : NULL;
    struct searches searches = {
        .heaps = {.view = view, .suppressed = suppressed, .run_count = leaks->run_count},
        .mappings = {.view = mappings,
                     .suppressed = suppressed_mappings,
                     .run_count = leaks->run_count},
        .heap_paths = paths_on(view, GROUND_HEAP),
        .own_mappings = mappings ? paths_on(mappings, GROUND_PROGRAM) : NULL,
        .collectors_mappings = mappings ? paths_on(mappings, GROUND_COLLECTOR) : NULL,
        .is_whole = (!selection->heaps || selection->heaps == (1U << HEAP_COUNT) - 1) &&
                    !selection->focus && !selection->ignore && !selection->thread &&
                    !selects_by_label(view),
    };
    array_each(members, &list->runs)
        if (!why_unjudged(view, members))
            judge_run(&searches, members, leaks);
    free(searches.heap_paths);
    free(searches.own_mappings);
    free(searches.collectors_mappings);
    free(suppressed_mappings);
    free(suppressed);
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

static void rank(const struct view *view, struct leaks *leaks)
{
    leaks->total_growth = join_processes(view, &leaks->found);
    leaks->undecided_growth = join_processes(view, &leaks->undecided);
    join_processes(view, &leaks->suppressed);
    array_sort(&leaks->found, by_rate);
    array_sort(&leaks->suppressed, by_rate);
    array_sort(&leaks->undecided, by_rate);

    array_sort(&leaks->lookalikes, by_live);
    size_t kept = 0;
    array_each(lookalike, &leaks->lookalikes) {
        bool leaks_elsewhere = false;
        array_each(leak, &leaks->found)
            leaks_elsewhere |= strcmp(leak->label, lookalike->label) == 0;
        if (!leaks_elsewhere && kept < MOST_LOOKALIKES)
            leaks->lookalikes.items[kept++] = *lookalike;
    }
    leaks->lookalikes.count = kept;
}

void leaks_find(const struct view *view, const struct suppressions *suppressions,
                struct leaks *leaks)
{
    *leaks = (struct leaks){.unjudged = "the input does not say what memory is live"};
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
    leaks->mappings = NULL;
}

char *leaks_scope(const struct leaks *leaks)
{
    char *sites = xasprintf("The smallest steady leak that could have been seen in a function is "
                            "about %s; a smaller --interval lowers that.",
                            format_bytes(leaks->smallest_growth).text);
    char *scope =
        leaks->unaccounted
            ? xasprintf("%s The process's resident memory was not checked, because %s.", sites,
                        leaks->unaccounted)
            : xasprintf("%s In the rest of the resident memory it is %s. Past the first quarter of "
                        "the run, the resident memory %s by %s in all.",
                        sites, format_bytes(LEAST_RESIDENT_GROWTH).text,
                        leaks->resident_growth < 0 ? "fell" : "rose",
                        format_bytes(fabs(leaks->resident_growth)).text);
    free(sites);
    return scope;
}
