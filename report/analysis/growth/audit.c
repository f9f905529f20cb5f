#include "report/analysis/growth/audit.h"

#include "report/analysis/growth/account.h"
#include "report/analysis/growth/collections.h"
#include "report/analysis/growth/join.h"
#include "report/analysis/growth/replacement.h"
#include "report/analysis/growth/warm_up.h"
#include "report/analysis/growth/written.h"
#include "report/analysis/process/limit.h"
#include "report/analysis/statistics.h"
#include "report/profile/owner.h"

#include <math.h>

/* Blocks of which less is resident take little more than the pages that hold their headers. */
static const double HARDLY_WRITTEN = 0.02;

/* Threads run out long before their stacks add up. Runtimes and pools start a few as they warm. */
static const double FEWEST_THREADS = 32;

static void project(const struct view *view, struct leak *leak)
{
    const struct process *process = view_process(view, leak->process);
    double time = leak->until - view_process_offset(view, leak->process);
    struct limit limit = process->state == PROCESS_ENDED ? (struct limit){0}
                                                         : nearest_limit(process, leak->heap, time);
    leak->limit = limit.bytes;
    leak->limit_name = limit.name;
    leak->seconds_to_limit = limit.name ? limit.room / resident_rate(leak) : NAN;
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

static struct leak leak_of(const struct search *search, const struct verdict *verdict,
                           double unwritten_share)
{
    const struct run *run = search->run;
    struct growth growth = verdict->growth;
    double live = site_live_at(run, verdict->site, run->clocks.time.to).value;
    /* Its youngest part is extrapolated, which can overshoot all that the site has. */
    growth.amount.value =
        fmin(growth.amount.value, fmax(live, site_live_at(run, verdict->site, growth.until).value));
    struct leak leak =
        leak_of_growth(run, &growth, (double)(search->site_count + 1) * (double)search->run_count);
    leak.view = search->view;
    leak.unwritten_share = unwritten_share;
    leak_set_site(&leak, verdict->path, verdict->step);
    leak.path_growth = verdict->path_share * leak.growth;
    leak.path_count = site_track_count(verdict->site);
    leak.heap = path_heap(search->view, verdict->path);
    for (size_t i = 0; i < TREND_POINTS; i++)
        leak.trend[i] = site_live_at(run, verdict->site, trend_time(run, i)).value;
    leak.live = live;
    leak.freed_at_exit =
        site_live_at(run, verdict->site, run->end).value < leak.live - leak.growth / 2;
    leak.may_be_garbage = may_be_garbage(&verdict->growth);
    project(search->view, &leak);
    return leak;
}

static void add_members(struct leak *leak, const struct verdict *verdict)
{
    leak->was_handed_over = verdict->was_handed_over;
    if (verdict->step < path_owner(leak->view, verdict->path) && verdict->functions > 1)
        leak->spread_over = verdict->functions;
    array_each(member, &verdict->members) {
        const char *label = step_label(leak->view, owner_step(leak->view, member->path));
        array_push(&leak->parts, (struct leak_part){leak->view, member->path,
                                                    path_owner(leak->view, member->path), label,
                                                    member->share * leak->growth});
    }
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

struct audit {
    struct leaks *leaks;
    struct leak_list found, suppressed, undecided;
    struct account account;
    bool has_account;
    double peak; /* of its heaps */
};

static void add_site_lookalike(struct audit *audit, const struct search *search,
                               const struct verdict *verdict, const char *reason)
{
    const struct step *step = &search->view->paths.items[verdict->path].steps[verdict->step];
    struct place place = step_place(search->view, step);
    double live = site_live_at(search->run, verdict->site, search->run->clocks.time.to).value;
    if (live >= LOOKALIKE_SHARE * audit->peak)
        add_lookalike(
            audit->leaks,
            (struct lookalike){step_name(search->view, step), step_label(search->view, step),
                               place.file, place.line, live,
                               reason ? reason : habit_of_site(search->run, verdict->site)});
}

static struct growth unless_unseen_garbage(struct growth growth, const struct process *process,
                                           enum heap heap)
{
    const struct unseen *unseen = process_unseen(process);
    if (!unseen || !unseen->piles_up_garbage || growth.course == COURSE_UNDECIDED ||
        (heap != HEAP_MMAP && unseen->malloc == MALLOC_IS_APART))
        return growth;
    return undecided(growth, "It may be garbage, or room that the runtime's collector keeps, and "
                             "its collections are not seen. The runtime's own tools would tell.");
}

static double growth_of_growing(const struct search *search, struct stretch time)
{
    double bytes = 0;
    array_each(verdict, &search->verdicts)
        if (verdict->growth.course != COURSE_STEADY)
            bytes += site_growth(search->run, verdict->site, time.from, time.to);
    return bytes;
}

/* The resident share of what the growing sites of a search for mappings added meanwhile. */
static double share_by_kernel(const struct audit *audit, const struct search *search,
                              const struct growth *growth)
{
    struct stretch time = account_covers(&audit->account, past_warm_up(growth));
    double mapped = growth_of_growing(search, time);
    if (!audit->has_account || time.from >= time.to || mapped <= 0)
        return 1;
    return fmin(1, fmax(0, account_mapped_growth(&audit->account, time)) / mapped);
}

static double resident_share(const struct audit *audit, const struct search *search,
                             const struct verdict *verdict, enum heap heap, double written)
{
    const struct growth *growth = &verdict->growth;
    double share = is_collected(heap) ? 1 : written;
    if (isnan(share))
        share = heap == HEAP_MMAP ? share_by_kernel(audit, search, growth) : 1;
    /* Among very many mappings, pages that were given back are noticed late. */
    struct stretch time = account_covers(&audit->account, past_warm_up(growth));
    if (share < HARDLY_WRITTEN && audit->has_account && time.from < time.to) {
        double rise = fmax(0, account_change(&audit->account, ENTRY_KERNEL, time));
        double growth_then = site_growth(search->run, verdict->site, time.from, time.to);
        share = growth_then > 0 ? fmin(share, rise / growth_then) : share;
    }
    /* The newest pages are still to be written. */
    return share > 0.9 ? 1 : share;
}

/* A table that has doubled is still being filled only if the kernel's count has risen since, for as
 * long as the process has worked. An eighth of its pace will do. */
static bool has_stalled(const struct audit *audit, const struct growth *growth)
{
    const struct account *account = &audit->account;
    /* The first reading after it may hold the copy. */
    struct stretch since =
        account_covers(account, (struct stretch){growth->until + SHORTEST_GROWTH, INFINITY});
    if (!growth->doubles || !audit->has_account || since.to - since.from < SHORTEST_GROWTH)
        return false;
    struct stretch lately = {(since.from + since.to) / 2, since.to};
    double least = growth_rate(growth) / 8;
    return account_change(account, ENTRY_KERNEL, since) < least * SHORTEST_GROWTH ||
           account_change(account, ENTRY_KERNEL, lately) <
               least * period_between(&account->clocks, lately).busy;
}

/* Leaves of a chunk site's growth only what no pool's blocks fill. Returns whether that is a fault
 * of its own: size classes can waste up to half, and then the blocks' sites tell it all. */
static bool discount_pools(struct audit *audit, const struct search *search, struct growth *growth,
                           double resident_share)
{
    struct stretch time = account_covers(&audit->account, past_warm_up(growth));
    double chunks = time.from < time.to ? resident_share * growth_of_growing(search, time) : 0;
    double unused = chunks > 0 ? 1 - account_pools_growth(&audit->account, time) / chunks : 0;
    growth->amount.value *= fmax(unused, 0);
    if (unused > 0.5)
        return true;
    array_push(&audit->account.claims,
               (struct claim){HEAP_MMAP,
                              {growth->since, growth->until},
                              {.value = resident_share * growth->amount.value}});
    return false;
}

static void file_verdict(struct audit *audit, const struct search *search, struct verdict verdict,
                         double written)
{
    struct growth *growth = &verdict.growth;
    enum heap heap = path_heap(search->view, verdict.path);
    bool of_chunks = search->view == audit->leaks->chunks;
    if (growth->course == COURSE_STEADY) {
        if (!of_chunks && (heap != HEAP_MMAP || search->view != audit->leaks->mappings))
            add_site_lookalike(audit, search, &verdict, growth->remark);
        return;
    }
    double share = resident_share(audit, search, &verdict, heap, written);
    if (of_chunks && !discount_pools(audit, search, growth, share))
        return;
    double resident = share * growth->amount.value;
    /* A block that is never freed is a fault, written or not. A mapping may be a mere reservation.
     */
    if (heap == HEAP_MMAP && resident < LEAST_RESIDENT_GROWTH &&
        threads_added(search, &verdict) < FEWEST_THREADS) {
        if (threads_added(search, &verdict) == 0)
            add_site_lookalike(audit, search, &verdict,
                               "maps ever more, but little of it is resident");
        return;
    }
    if (heap == HEAP_MMAP)
        growth->amount.value = resident;
    *growth = unless_replacing(*growth, resident, view_process(search->view, search->run->process),
                               &audit->account);
    *growth =
        unless_unseen_garbage(*growth, view_process(search->view, search->run->process), heap);
    if (has_stalled(audit, growth))
        *growth = undecided(*growth, "It doubled again and again, but the process has not grown "
                                     "since. A longer run would tell if it doubles once more.");
    array_push(&audit->account.claims,
               (struct claim){of_chunks ? HEAP_MMAP : heap,
                              {growth->since, growth->until},
                              {resident, share * share * growth->amount.variance}});
    struct leak leak = leak_of(search, &verdict, heap == HEAP_MMAP ? 0 : 1 - share);
    const char *reason = why_harmless(&leak);
    if (!leak.doubt && loads_modules(&leak))
        leak.doubt =
            "It is loading modules. That is a leak only if it never ends, as when they are "
            "reloaded or generated. A longer run would tell.";
    if (reason)
        add_site_lookalike(audit, search, &verdict, reason);
    if (reason || (leak.doubt && verdict.suppressed))
        return;
    add_members(&leak, &verdict);
    array_push(leak.doubt           ? &audit->undecided
               : verdict.suppressed ? &audit->suppressed
                                    : &audit->found,
               leak);
}

/* Returns what growth had to meet. */
static struct criteria audit_sites(struct audit *audit, struct search search, const struct run *run)
{
    search.run = run;
    search_run(&search);
    double *written = written_shares(&search);
    for (size_t i = 0; i < search.verdicts.count; i++)
        file_verdict(audit, &search, search.verdicts.items[i], written[i]);
    free(written);
    audit->leaks->site_count += search.site_count;
    search_free(&search);
    return search.criteria;
}

/* What a process gave back on its way out does not make up for a rise. */
static double resident_growth(const struct account *account, const struct process *process)
{
    struct stretch late = later_part(account->clocks.time), working = late;
    if (process->state == PROCESS_ENDED)
        working.to = fmax(late.from, array_last(&account->clocks.periods)->time.from);
    return fmax(account_change(account, ENTRY_KERNEL, late),
                account_change(account, ENTRY_KERNEL, working.to > late.from ? working : late));
}

/* Then they are what touches ever more of a collector's heap. */
static bool has_leaking_objects(const struct audit *audit)
{
    array_each(leak, &audit->found)
        if (is_collected(leak->heap))
            return true;
    return false;
}

static void audit_remainder(struct audit *audit, const struct view *view,
                            const struct run *collector, struct criteria criteria)
{
    const struct account *account = &audit->account;
    criteria.least_growth = LEAST_RESIDENT_GROWTH;
    struct remainder remainder = account_remainder(account, &criteria, view, collector);
    audit->leaks->resident_growth +=
        resident_growth(account, view_process(view, collector->process));
    const char *remark = "is being touched, up to the size that it may have";
    if (remainder.touched >= LEAST_RESIDENT_GROWTH && !has_leaking_objects(audit))
        add_lookalike(audit->leaks,
                      (struct lookalike){remainder.touched_name, remainder.touched_name, "", 0,
                                         remainder.touched, remark});
    if (remainder.growth.course == COURSE_STEADY)
        return;
    remainder.growth =
        unless_unseen_garbage(remainder.growth, view_process(view, collector->process), HEAP_MMAP);
    struct leak leak = leak_of_growth(collector, &remainder.growth, 1);
    leak.function = leak.label = remainder.name;
    leak.cause = remainder.cause;
    leak.next_step = remainder.next_step;
    leak.live = leak.growth;
    for (size_t i = 0; i < TREND_POINTS; i++)
        leak.trend[i] = account_at(account, ENTRY_KERNEL, trend_time(collector, i));
    project(view, &leak);
    array_push(leak.doubt ? &audit->undecided : &audit->found, leak);
}

static void note_blind_spot(struct audit *audit, const struct run *run, bool is_whole)
{
    struct leaks *leaks = audit->leaks;
    if (is_whole && audit->has_account && !audit->account.has_gap)
        return;
    leaks->unaccounted = !is_whole            ? "the selectors leave part of the process out"
                         : audit->has_account ? "its readings stop before the process does"
                                              : "the input has too few readings of it";
    leaks->unaccounted_count++;
    leaks->is_blind |= is_whole && !run->of_snapshots;
}

void audit_run(const struct searches *searches, const struct run_members *members,
               struct leaks *leaks)
{
    struct run run;
    run_read(searches->heaps.view, members, searches->heap_paths, NULL, &run);
    struct audit audit = {.leaks = leaks, .peak = run.peak};
    audit.has_account = account_open(&audit.account, searches->heaps.view, members, &run);
    struct criteria criteria = audit_sites(&audit, searches->heaps, &run);
    leaks->smallest_growth = fmax(leaks->smallest_growth, smallest_leak(&criteria, run.interval));
    leaks->undated |= run.undated;
    leaks->lacks_births |= !run.has_births;
    note_blind_spot(&audit, &run, searches->is_whole);
    struct clocks clocks = run.clocks;
    run.clocks = (struct clocks){0};
    run_free(&run);

    if (searches->chunks.view && audit.has_account) {
        run_read(searches->chunks.view, members, searches->chunk_paths, &clocks, &run);
        audit_sites(&audit, searches->chunks, &run);
        run_free(&run);
    }
    const struct view *mappings = searches->mappings.view;
    if (mappings) {
        run_read(mappings, members, searches->own_mappings, &clocks, &run);
        audit_sites(&audit, searches->mappings, &run);
        run_free(&run);
    }
    if (mappings && searches->is_whole && audit.has_account) {
        run_read(mappings, members, searches->collectors_mappings, &clocks, &run);
        audit_remainder(&audit, mappings, &run, criteria);
        run_free(&run);
    }
    join_sites(&audit.found, &leaks->found);
    join_sites(&audit.suppressed, &leaks->suppressed);
    join_sites(&audit.undecided, &leaks->undecided);
    account_free(&audit.account);
    clocks_free(&clocks);
}
