#include "report/analysis/growth/written.h"

#include "report/profile/residence.h"

#include <math.h>

struct holding {
    double live, resident;
};

static struct holding holding_at(const struct search *search, struct site site, double time)
{
    double *shares = view_resident_shares(search->view, search->run->process, time);
    struct holding holding = {0};
    site_each_track(track, site) {
        double live = track_live_at(search->run, track, time);
        holding.live += live;
        holding.resident += live * shares[track->path];
    }
    free(shares);
    return holding;
}

double written_share(const struct search *search, const struct verdict *verdict)
{
    const struct run *run = search->run;
    if (!process_has_residence(view_process(search->view, run->process)))
        return NAN;
    /* The last blocks may be written after the growth has ended. */
    struct holding last = holding_at(search, verdict->site, run->clocks.time.to), first = {0};
    if (!run->of_snapshots)
        first = holding_at(search, verdict->site, past_warm_up(&verdict->growth).from);
    if (last.live <= first.live)
        first = (struct holding){0};
    return last.live > 0
               ? fmin(1, fmax(0, (last.resident - first.resident) / (last.live - first.live)))
               : 1;
}

double threads_added(const struct search *search, const struct verdict *verdict)
{
    const struct view *view = search->view;
    if (!is_thread_stack(&view->profile->stacks.items[view->paths.items[verdict->path].stack]))
        return 0;
    struct amount all = site_allocated(verdict->site);
    return all.bytes > 0 ? verdict->growth.amount.value * all.objects / all.bytes : 0;
}
