#include "report/analysis/growth/prefix.h"

void prefix_read(struct prefix *prefix, const struct view *view, const struct run *whole,
                 double until)
{
    if (prefix->tracks)
        return;
    bool *wanted = xcalloc(view->paths.count, sizeof *wanted);
    array_each(track, &whole->tracks)
        wanted[track->path] = true;
    struct view earlier = *view;
    earlier.at = until;
    struct run_members members = {0};
    array_push(&members.processes, whole->process);
    run_read(&earlier, &members, wanted, &prefix->run);
    prefix->tracks = xcalloc(view->paths.count, sizeof *prefix->tracks);
    array_each(track, &prefix->run.tracks)
        prefix->tracks[track->path] = track;
    array_free(&members.processes);
    free(wanted);
}

void prefix_free(struct prefix *prefix)
{
    run_free(&prefix->run);
    free(prefix->tracks);
}

struct growth prefix_growth(const struct prefix *prefix, struct site site,
                            const struct criteria *criteria)
{
    struct site then = {xcalloc(site.count, sizeof *site.tracks), 0};
    for (size_t i = 0; i < site.count; i++)
        if (prefix->tracks[site.tracks[i]->path])
            then.tracks[then.count++] = prefix->tracks[site.tracks[i]->path];
    struct growth growth = then.count > 0 && prefix->run.clocks.periods.count > 0
                               ? growth_of_site(&prefix->run, then, criteria)
                               : (struct growth){0};
    free(then.tracks);
    return growth;
}
