#include "report/web/survivors.h"

#include "report/analysis/growth/births.h"
#include "report/output/json.h"
#include "report/profile/owner.h"
#include "report/web/packer.h"

#include <math.h>

enum { STRETCHES = 32 };

/* So at most a hundred owners are listed. */
static const double LEAST_SHARE = 0.01;

struct cohorts {
    uint32_t name;
    enum heap heap;
    double *allocated, *surviving; /* for each step */
};

enum listing { UNLISTED, AS_OWNER, AS_CALLER };

/* A finding may name a function that owns nothing, if its callees' leaks were joined there. */
static enum listing *listings_of(const struct view *view, const struct findings *findings)
{
    struct path_bytes *paths = view_bytes(view, view->at);
    double *owned = xcalloc(view->names.count, sizeof *owned), whole = 0;
    for (uint32_t path = 0; path < view->paths.count; path++) {
        double live = paths[path].live;
        owned[owner_step(view, path)->name] += live;
        whole += path_heap(view, path) == HEAP_MMAP ? 0 : live;
    }
    enum listing *listings = xcalloc(view->names.count, sizeof *listings);
    for (uint32_t name = 0; name < view->names.count; name++) {
        listings[name] = owned[name] > LEAST_SHARE * whole ? AS_OWNER : UNLISTED;
        array_each(finding, &findings->list) {
            if (strcmp(finding->label, view->names.items[name].label) == 0)
                listings[name] = owned[name] > 0 ? AS_OWNER : AS_CALLER;
        }
    }
    free(owned);
    free(paths);
    return listings;
}

/* The name under which a path is listed, or NONE. */
static uint32_t listed_name(const struct view *view, const enum listing *listings, uint32_t path)
{
    const struct step *steps = view->paths.items[path].steps;
    uint32_t owner = path_owner(view, path);
    if (path_stack(view, path)->is_chunk)
        return NONE;
    for (uint32_t step = 0; step < owner; step++) {
        if (listings[steps[step].name] == AS_CALLER)
            return steps[step].name;
    }
    return listings[steps[owner].name] == UNLISTED ? NONE : steps[owner].name;
}

static void add_track(struct cohorts *cohorts, struct births *births, const struct track *track)
{
    births_match(births, track);
    for (size_t i = 0; i < track->event_count; i++) {
        const struct event *event = &track->events[i];
        cohorts->allocated[event->step] += event->allocates ? event->amount->bytes : 0;
        cohorts->surviving[event->step] += births->surviving.items[i];
    }
}

/* A tick's bytes are spread over the stretches that it covers. */
static json_t *stretches_json(const struct view *view, const struct run *run, const double *bytes)
{
    const struct tick *ticks = view_process(view, run->process)->ticks.items;
    double sums[STRETCHES] = {0};
    for (size_t step = 0; step < run->clocks.periods.count; step++) {
        double end = fmin(ticks[step].end / view->at, 1) * STRETCHES;
        double start = fmin(ticks[step].start / view->at * STRETCHES, end - 1e-6);
        for (int i = (int)fmax(start, 0); i < end; i++)
            sums[i] += bytes[step] * (fmin(end, i + 1) - fmax(start, i)) / (end - start);
    }
    json_t *list = json_array();
    for (int i = 0; i < STRETCHES; i++)
        json_array_append_new(list, json_whole(sums[i]));
    return list;
}

static void append_cohorts(json_t *list, const struct view *view, const struct run *run,
                           const uint32_t *names)
{
    ARRAY(struct cohorts) all = {0};
    struct map keys = {0};
    struct births births = births_open(view, run);
    array_each(track, &run->tracks) {
        uint32_t key[] = {names[track->path], path_heap(view, track->path)};
        uint32_t index = map_intern(&keys, key, sizeof key, NULL);
        if (index >= all.count) {
            index = all.count;
            array_push(&all,
                       (struct cohorts){key[0], key[1], xcalloc(run->times.count, sizeof(double)),
                                        xcalloc(run->times.count, sizeof(double))});
        }
        add_track(&all.items[index], &births, track);
    }
    births_close(&births);
    array_each(cohorts, &all) {
        json_array_append_new(list,
                              json_pack("{s:o, s:s, s:o, s:o}", "name",
                                        json_printable(view->names.items[cohorts->name].label),
                                        "heap", heap_name(cohorts->heap), "allocated",
                                        stretches_json(view, run, cohorts->allocated), "surviving",
                                        stretches_json(view, run, cohorts->surviving)));
        free(cohorts->allocated);
        free(cohorts->surviving);
    }
    map_free(&keys);
    array_free(&all);
}

json_t *survivors_json(const struct view *view, const struct findings *findings)
{
    json_t *list = json_array();
    if (view->processes.count != 1 || !selected_process(view, 0)->has_births || !(view->at > 0))
        return list;
    enum listing *listings = listings_of(view, findings);
    uint32_t *names = xcalloc(view->paths.count, sizeof *names);
    bool *wanted = xcalloc(view->paths.count, sizeof *wanted);
    for (uint32_t path = 0; path < view->paths.count; path++) {
        names[path] = listed_name(view, listings, path);
        wanted[path] = names[path] != NONE;
    }
    struct run_members members = {0};
    array_push(&members.processes, *view->processes.items);
    struct run run;
    run_read(view, &members, wanted, NULL, &run);
    append_cohorts(list, view, &run, names);
    run_free(&run);
    array_free(&members.processes);
    free(wanted);
    free(names);
    free(listings);
    return list;
}
