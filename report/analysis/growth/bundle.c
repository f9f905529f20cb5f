#include "report/analysis/growth/bundle.h"

#include "report/analysis/growth/births.h"

enum { RECENT_DEATHS = 4096 };

struct summer {
    struct births births;
    uint32_t *flow_plus_one; /* for each step, its place in the open bundle */
    uint32_t recent_deaths[RECENT_DEATHS];
};

/* Deaths only ever add up, so it does no harm that two of a kind sometimes stay apart. */
static void add_death(struct summer *summer, struct deaths *deaths, const struct death *death)
{
    uint32_t *recent = &summer->recent_deaths[(death->born * 61 + death->died) % RECENT_DEATHS];
    struct death *same = *recent < deaths->count ? &deaths->items[*recent] : NULL;
    if (same && same->born == death->born && same->died == death->died) {
        estimate_add(&same->amount, death->amount);
    } else {
        *recent = deaths->count;
        array_push(deaths, *death);
    }
}

static struct flow *flow_at(struct summer *summer, struct bundle *bundle, uint32_t step)
{
    if (!summer->flow_plus_one[step]) {
        array_push(&bundle->flows, (struct flow){.step = step});
        summer->flow_plus_one[step] = bundle->flows.count;
    }
    return &bundle->flows.items[summer->flow_plus_one[step] - 1];
}

static void add_track(struct summer *summer, struct bundle *bundle, const struct track *track)
{
    births_match(&summer->births, track);
    for (size_t i = 0; i < track->event_count; i++) {
        const struct event *event = &track->events[i];
        struct flow *flow = flow_at(summer, bundle, event->step);
        struct estimate bytes = event_bytes(event);
        event_apply(&flow->net, event);
        flow->resized += event->by_realloc ? bytes.value : 0;
        if (!event->allocates)
            continue;
        flow->allocated += bytes.value;
        bundle->objects += event->sign * event->amount->objects;
        if (summer->births.surviving.items[i] >= 1)
            estimate_add(&flow->survivors, part_of(bytes, summer->births.surviving.items[i]));
    }
    array_each(death, &summer->births.deaths)
        add_death(summer, &bundle->deaths, death);
    estimate_add(&bundle->held, track->held);
}

static int by_step(const void *left, const void *right)
{
    const struct flow *a = left, *b = right;
    return (a->step > b->step) - (a->step < b->step);
}

void bundles_sum(struct bundles *bundles, const struct view *view, const struct run *run)
{
    struct summer summer = {.births = births_open(view, run),
                            .flow_plus_one = xcalloc(run->times.count, sizeof(uint32_t))};
    array_each(bundle, &bundles->all) {
        bundle->number = bundle - bundles->all.items;
        for (size_t i = 0; i < bundle->track_count; i++)
            add_track(&summer, bundle, bundle->tracks[i]);
        array_sort(&bundle->flows, by_step);
        array_each(flow, &bundle->flows) {
            summer.flow_plus_one[flow->step] = 0;
            bundle->allocated += flow->allocated;
        }
    }
    free(summer.flow_plus_one);
    births_close(&summer.births);
}

void bundles_free(struct bundles *bundles)
{
    array_each(bundle, &bundles->all) {
        array_free(&bundle->flows);
        array_free(&bundle->deaths);
    }
    array_free(&bundles->all);
    free(bundles->tracks);
}

size_t site_track_count(struct site site)
{
    size_t count = 0;
    for (size_t i = 0; i < site.count; i++)
        count += site.bundles[i]->track_count;
    return count;
}

struct estimate site_held(struct site site)
{
    struct estimate held = {0};
    for (size_t i = 0; i < site.count; i++)
        estimate_add(&held, site.bundles[i]->held);
    return held;
}

struct amount site_allocated(struct site site)
{
    struct amount sum = {0};
    for (size_t i = 0; i < site.count; i++) {
        sum.bytes += site.bundles[i]->allocated;
        sum.objects += site.bundles[i]->objects;
    }
    return sum;
}

struct estimate site_live_at(const struct run *run, struct site site, double time)
{
    struct estimate live = {0};
    for (size_t i = 0; i < site.count; i++) {
        array_each(flow, &site.bundles[i]->flows) {
            if (run->times.items[flow->step] > time)
                break;
            estimate_add(&live, flow->net);
        }
    }
    return live;
}
