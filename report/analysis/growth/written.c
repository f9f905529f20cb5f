#include "report/analysis/growth/written.h"

#include "report/profile/residence.h"

#include <math.h>

/* What a site holds at a time. */
struct holding {
    const struct site *site;
    double time, live, resident;
};

static int by_time(const void *left, const void *right)
{
    const struct holding *a = *(struct holding *const *)left, *b = *(struct holding *const *)right;
    return (a->time > b->time) - (a->time < b->time);
}

/* `is_member` has a false for each track, and is left so. */
static void measure(const struct search *search, struct residence *residence, bool *is_member,
                    struct holding *holding)
{
    const struct run *run = search->run;
    double own_time;
    view_holds_process(search->view, run->process, holding->time, &own_time);
    residence_advance(residence, own_time);
    holding->resident = holding->live = site_live_at(run, *holding->site, holding->time).value;
    site_each_track(track, *holding->site)
        is_member[track - run->tracks.items] = true;
    array_each(place, &residence->doubtful) {
        const struct stack_residence *stack = &residence->stacks.items[*place];
        uint32_t path = view_path_of(search->view, run->process, stack->stack);
        const struct track *track = path == NONE ? NULL : track_of(run, path);
        if (track && is_member[track - run->tracks.items])
            holding->resident -= absent_bytes(stack);
    }
    site_each_track(track, *holding->site)
        is_member[track - run->tracks.items] = false;
}

/* In order of time, so that one pass over the process's changes serves all. */
static void measure_all(const struct search *search, struct holding *holdings, size_t count)
{
    ARRAY(struct holding *) order = {0};
    for (size_t i = 0; i < count; i++)
        if (holdings[i].site)
            array_push(&order, &holdings[i]);
    if (order.count == 0)
        return;
    array_sort(&order, by_time);
    struct residence residence =
        residence_open(search->view->profile, view_process(search->view, search->run->process));
    bool *is_member = xcalloc(search->run->tracks.count, sizeof *is_member);
    array_each(holding, &order)
        measure(search, &residence, is_member, *holding);
    free(is_member);
    residence_close(&residence);
    array_free(&order);
}

static double share_added(struct holding first, struct holding last)
{
    if (last.live <= first.live)
        first = (struct holding){0};
    return last.live > 0
               ? fmin(1, fmax(0, (last.resident - first.resident) / (last.live - first.live)))
               : 1;
}

double *written_shares(const struct search *search)
{
    const struct run *run = search->run;
    size_t count = search->verdicts.count;
    bool is_known = process_has_residence(view_process(search->view, run->process));
    struct holding *firsts = xcalloc(2 * count, sizeof *firsts), *lasts = firsts + count;
    for (size_t i = 0; is_known && i < count; i++) {
        const struct verdict *verdict = &search->verdicts.items[i];
        if (verdict->growth.course == COURSE_STEADY)
            continue;
        /* The last blocks may be written after the growth has ended. */
        lasts[i] = (struct holding){&verdict->site, .time = run->clocks.time.to};
        if (!run->of_snapshots)
            firsts[i] =
                (struct holding){&verdict->site, .time = past_warm_up(&verdict->growth).from};
    }
    measure_all(search, firsts, 2 * count);
    double *shares = xcalloc(count, sizeof *shares);
    for (size_t i = 0; i < count; i++)
        shares[i] = is_known ? share_added(firsts[i], lasts[i]) : NAN;
    free(firsts);
    return shares;
}

double threads_added(const struct search *search, const struct verdict *verdict)
{
    const struct view *view = search->view;
    if (!is_thread_stack(path_stack(view, verdict->path)))
        return 0;
    struct amount all = site_allocated(verdict->site);
    return all.bytes > 0 ? verdict->growth.amount.value * all.objects / all.bytes : 0;
}
