#include "report/analysis/growth/leaks.h"

#include "report/analysis/growth/collections.h"
#include "report/analysis/growth/sites.h"
#include "report/analysis/growth/suppressions.h"
#include "report/analysis/process/limit.h"
#include "report/analysis/statistics.h"
#include "report/profile/owner.h"

#include <math.h>

/* Below this, a start-up cannot be told from the rest. */
static const double SHORTEST_RUN = 1;

/* A site that holds less of the peak is not what a reader would suspect. */
static const double LOOKALIKE_SHARE = 0.05;

/* A runtime's compiler holds up to tens of mebibytes while a healthy program warms up. */
static const double COMPILER_ALLOWANCE = 64 << 20;

enum { FEWEST_SNAPSHOTS = 3, MOST_LOOKALIKES = 5 };

/* Why a run cannot be judged, or NULL. */
static const char *objection_to(const struct view *view, const struct run_members *members)
{
    uint32_t first = members->processes.items[0];
    const struct process *process = view_process(view, first);
    if (process->state == PROCESS_SNAPSHOT)
        return run_snapshot_count(view, members) < FEWEST_SNAPSHOTS
                   ? "the history is too short to judge; it takes at least 3 snapshots of one run"
                   : NULL;
    return fmin(process->duration, view->at - view_process_offset(view, first)) < SHORTEST_RUN
               ? "the run is too short to judge; it takes at least 1 s"
               : NULL;
}

static void project(const struct view *view, struct leak *leak)
{
    const struct process *process = view_process(view, leak->process);
    double time = leak->until - view_process_offset(view, leak->process);
    struct limit limit = nearest_limit(process, leak->heap, time);
    leak->limit = limit.bytes;
    leak->limit_name = limit.name;
    leak->seconds_to_limit = limit.name ? limit.room / leak->bytes_per_second : NAN;
}

static struct leak leak_of(const struct search *search, const struct verdict *verdict)
{
    const struct run *run = search->run;
    const struct growth *growth = &verdict->trend.growth;
    const struct step *step = &search->view->paths.items[verdict->path].steps[verdict->step];
    struct place place = step_place(search->view, step);
    double length = verdict->trend.until - growth->since;
    double tries = (double)(search->site_count + 1) * (double)search->run_count;
    struct leak leak = {
        .function = step_name(search->view, step),
        .name = step->name,
        .file = place.file,
        .line = place.line,
        .path = verdict->path,
        .path_growth = verdict->path_share * growth->rate * length,
        .step = verdict->step,
        .path_count = verdict->site.count,
        .heap = path_heap(search->view, verdict->path),
        .process = run->process,
        .process_count = 1,
        .growth = growth->rate * length,
        .growth_error = Z_95 * sqrt(growth->rate_variance) * length,
        .bytes_per_second = growth->rate,
        .rate_error = Z_95 * sqrt(growth->rate_variance),
        .since = growth->since,
        .until = verdict->trend.until,
        .confidence = fmax(0, 1 - tries * normal_tail(growth->z)),
    };
    for (size_t i = 0; i < TREND_POINTS; i++) {
        double time = run->start + (run->end - run->start) * ((double)i + 0.5) / TREND_POINTS;
        leak.trend[i] = site_live_at(run, verdict->site, time).value;
    }
    double at_end = site_live_at(run, verdict->site, run->end).value;
    double before = fmax(site_live_at(run, verdict->site, leak.until).value,
                         site_live_at(run, verdict->site, growth->until).value);
    leak.freed_at_exit = at_end < before - leak.growth / 2;
    leak.live = leak.freed_at_exit ? before : at_end;
    leak.may_be_garbage =
        is_collected(leak.heap) && !saw_major_collection(search->view, run, verdict->site, growth);
    project(search->view, &leak);
    return leak;
}

/* The larger of the two gives the path, the process and the projection. */
static void join(struct leak *sum, struct leak part, bool same_run)
{
    if (part.growth > sum->growth / (double)sum->process_count) {
        struct leak smaller = *sum;
        *sum = part;
        part = smaller;
    }
    if (same_run) {
        sum->path_count += part.path_count;
        sum->seconds_to_limit *=
            sum->bytes_per_second / (sum->bytes_per_second + part.bytes_per_second);
        for (size_t i = 0; i < TREND_POINTS; i++)
            sum->trend[i] += part.trend[i];
    } else {
        sum->process_count += part.process_count;
    }
    sum->live += part.live;
    sum->growth += part.growth;
    sum->growth_error = hypot(sum->growth_error, part.growth_error);
    sum->bytes_per_second += part.bytes_per_second;
    sum->rate_error = hypot(sum->rate_error, part.rate_error);
    sum->confidence = fmax(sum->confidence, part.confidence);
}

static void add_leak(struct leaks *leaks, struct leak leak, bool suppressed, bool same_run)
{
    __typeof__(leaks->found) *list = suppressed ? &leaks->suppressed : &leaks->found;
    array_each(known, list) {
        if (known->name == leak.name && known->heap == leak.heap) {
            join(known, leak, same_run);
            return;
        }
    }
    array_push(list, leak);
}

static void add_lookalike(struct leaks *leaks, const struct search *search,
                          const struct verdict *verdict, const char *reason)
{
    const struct step *step = &search->view->paths.items[verdict->path].steps[verdict->step];
    struct place place = step_place(search->view, step);
    struct lookalike lookalike = {
        .function = step_name(search->view, step),
        .name = step->name,
        .file = place.file,
        .line = place.line,
        .live = site_live_at(search->run, verdict->site, verdict->trend.until).value,
        .reason = reason,
    };
    if (lookalike.live < LOOKALIKE_SHARE * search->run->peak)
        return;
    array_each(known, &leaks->lookalikes) {
        if (known->name == lookalike.name) {
            known->live += lookalike.live;
            return;
        }
    }
    array_push(&leaks->lookalikes, lookalike);
}

static bool is_either(const char *name, const char *one, const char *other)
{
    return strcmp(name, one) == 0 || strcmp(name, other) == 0;
}

/* Why real and steady growth is no leak after all, or NULL. */
static const char *excuse_for(const struct run *run, const struct leak *leak)
{
    if (leak->freed_at_exit && !run->over)
        return "grew, and was given back";
    bool began_late = leak->since > run->start + WARM_UP * (run->end - run->start);
    if (leak->freed_at_exit && is_collected(leak->heap) && began_late)
        return "rose lately, and was garbage by the end";
    if (is_either(leak->function, "[V8 collector]", "[JVM: garbage collector]"))
        return "grows with the heap that it collects";
    if (is_either(leak->function, "[V8 compiler]", "[JVM: compiler]") &&
        leak->growth < COMPILER_ALLOWANCE)
        return "grows while the program warms up";
    return NULL;
}

static void judge_run(struct search search, const struct run_members *members, struct leaks *leaks)
{
    struct run run;
    run_read(search.view, members, &run);
    search.run = &run;
    search_run(&search);

    struct leaks own = {0};
    array_each(verdict, &search.verdicts) {
        if (!verdict->trend.leaks) {
            add_lookalike(leaks, &search, verdict, verdict->trend.shape);
            continue;
        }
        struct leak leak = leak_of(&search, verdict);
        const char *excuse = excuse_for(&run, &leak);
        if (excuse)
            add_lookalike(leaks, &search, verdict, excuse);
        else
            add_leak(&own, leak, verdict->suppressed, true);
    }
    array_each(leak, &own.found)
        add_leak(leaks, *leak, false, false);
    array_each(leak, &own.suppressed)
        add_leak(leaks, *leak, true, false);
    leaks_free(&own);

    double visible = smallest_visible(search.criteria.z, run.interval);
    leaks->smallest_growth =
        fmax(leaks->smallest_growth, fmax(visible, search.criteria.least_growth));
    leaks->site_count += search.site_count;
    leaks->undated |= run.undated;
    search_free(&search);
    run_free(&run);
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

static void rank(struct leaks *leaks)
{
    array_sort(&leaks->found, by_rate);
    array_sort(&leaks->suppressed, by_rate);
    array_each(leak, &leaks->found)
        leaks->total_growth += leak->growth;

    array_sort(&leaks->lookalikes, by_live);
    size_t kept = 0;
    array_each(lookalike, &leaks->lookalikes) {
        bool leaks_elsewhere = false;
        array_each(leak, &leaks->found)
            leaks_elsewhere |= leak->name == lookalike->name;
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
        const char *objection = objection_to(view, members);
        leaks->unjudged = objection ? objection : leaks->unjudged;
        (*(objection ? &leaks->short_run_count : &leaks->run_count))++;
        leaks->duration = fmax(leaks->duration, duration_of(view, members));
    }
    if (leaks->run_count > 0) {
        leaks->unjudged = NULL;
        bool *suppressed = suppressed_paths(suppressions, view);
        struct search search = {
            .view = view, .suppressed = suppressed, .run_count = leaks->run_count};
        array_each(members, &list.runs)
            if (!objection_to(view, members))
                judge_run(search, members, leaks);
        free(suppressed);
        rank(leaks);
    }
    run_list_free(&list);
}

void leaks_free(struct leaks *leaks)
{
    array_free(&leaks->found);
    array_free(&leaks->suppressed);
    array_free(&leaks->lookalikes);
}
