#include "report/analysis/growth/prefix.h"

static void copy_bundles(struct prefix *prefix, const struct bundles *bundles)
{
    const struct track **next = xcalloc(prefix->run.tracks.count, sizeof *next);
    prefix->bundles.tracks = next;
    array_each(bundle, &bundles->all) {
        struct bundle then = {.tracks = next};
        for (size_t i = 0; i < bundle->track_count; i++) {
            const struct track *track = track_of(&prefix->run, bundle->tracks[i]->path);
            if (track)
                then.tracks[then.track_count++] = track;
        }
        array_push(&prefix->bundles.all, then);
        next += then.track_count;
    }
}

void prefix_read(struct prefix *prefix, const struct view *view, const struct run *whole,
                 const struct bundles *bundles, double until)
{
    if (prefix->is_read)
        return;
    prefix->is_read = true;
    bool *wanted = xcalloc(view->paths.count, sizeof *wanted);
    array_each(track, &whole->tracks)
        wanted[track->path] = true;
    struct view earlier = *view;
    earlier.at = until;
    struct run_members members = {0};
    array_push(&members.processes, whole->process);
    run_read(&earlier, &members, wanted, &whole->clocks, &prefix->run);
    copy_bundles(prefix, bundles);
    bundles_sum(&prefix->bundles, view, &prefix->run);
    array_free(&members.processes);
    free(wanted);
}

void prefix_free(struct prefix *prefix)
{
    run_free(&prefix->run);
    bundles_free(&prefix->bundles);
}

struct growth prefix_growth(const struct prefix *prefix, struct site site,
                            const struct criteria *criteria)
{
    struct site then = {xcalloc(site.count, sizeof *site.bundles), 0};
    for (size_t i = 0; i < site.count; i++) {
        const struct bundle *bundle = &prefix->bundles.all.items[site.bundles[i]->number];
        if (bundle->track_count > 0)
            then.bundles[then.count++] = bundle;
    }
    struct growth growth = then.count > 0 && prefix->run.clocks.periods.count > 0
                               ? growth_of_site(&prefix->run, then, criteria)
                               : (struct growth){0};
    free(then.bundles);
    return growth;
}
