#include "report/analysis/growth/run.h"

#include "report/analysis/growth/births.h"
#include "report/profile/lifetime.h"

#include <math.h>

static double end_of(const struct view *view, uint32_t process)
{
    return view_process_offset(view, process) + view_process(view, process)->duration;
}

/* Files that do not say which process they are of are one series for each format. */
static char *run_key(const struct process *process, uint32_t index)
{
    if (process->state != PROCESS_SNAPSHOT)
        return xasprintf("%u", index);
    char *identity = process_identity(process);
    return identity ? identity : xasprintf("%s %ld", process->format, process->pid);
}

static bool differ_only_in_numbers(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += strspn(left, "0123456789");
        right += strspn(right, "0123456789");
        if (*left != *right || !*left)
            return *left == *right;
    }
}

struct order {
    const struct view *view;
    bool numbered;
};

static int by_end(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    double difference = end_of(order->view, a) - end_of(order->view, b);
    if (difference != 0)
        return difference < 0 ? -1 : 1;
    if (order->numbered)
        return strverscmp(view_process(order->view, a)->path, view_process(order->view, b)->path);
    return (a > b) - (a < b);
}

/* Files without times keep the order that they were given in, unless they are numbered: a shell
 * puts heap.10 before heap.2. */
static void sort_members(const struct view *view, struct run_members *members)
{
    struct order order = {view, true};
    const char *first = view_process(view, members->processes.items[0])->path;
    array_each(index, &members->processes)
        order.numbered &= differ_only_in_numbers(first, view_process(view, *index)->path);
    qsort_r(members->processes.items, members->processes.count, sizeof(uint32_t), by_end, &order);
}

struct run_list run_list_of(const struct view *view)
{
    struct run_list list = {0};
    struct map keys = {0};
    array_each(index, &view->processes) {
        if (!(view_process(view, *index)->has & HAS_LIVE))
            continue;
        char *key = run_key(view_process(view, *index), *index);
        uint32_t run = map_intern(&keys, key, strlen(key), NULL);
        free(key);
        if (run >= list.runs.count) {
            run = list.runs.count;
            array_push(&list.runs, (struct run_members){0});
        }
        array_push(&list.runs.items[run].processes, *index);
    }
    map_free(&keys);
    array_each(members, &list.runs)
        sort_members(view, members);
    return list;
}

void run_list_free(struct run_list *list)
{
    array_each(members, &list->runs)
        array_free(&members->processes);
    array_free(&list->runs);
}

struct tracked_event {
    uint32_t track;
    struct event event;
};

struct reader {
    const struct view *view;
    struct run *run;
    const bool *wanted;
    struct map tracks; /* of paths */
    ARRAY(struct tracked_event) events;
};

/* A snapshot holds totals, so each one first undoes the one before it. */
static void add_changes(struct reader *reader, uint32_t index, const struct tick *tick, bool undo)
{
    const struct process *process = view_process(reader->view, index);
    struct run *run = reader->run;
    for (size_t i = 0; i < tick->change_count; i++) {
        const struct change *change = &process->changes.items[tick->first_change + i];
        uint32_t path = view_path_of(reader->view, index, change->stack);
        if (path == NONE || !reader->wanted[path])
            continue;
        bool added;
        uint32_t track = map_intern(&reader->tracks, &path, sizeof path, &added);
        if (added)
            array_push(&run->tracks, (struct track){.path = path});

        bool freed = change->kind != CHANGE_ALLOCATED;
        double sign = undo ? -1 : 1;
        uint32_t bucket = freed ? change_age_bucket(change->kind) : NONE;
        if (undo && !freed && !(process->has & HAS_ALLOC)) {
            /* With no word of frees, any block may have been replaced. */
            bucket = AGE_BUCKETS - 1;
            sign = 1;
        } else if (!freed) {
            run->tracks.items[track].allocated += sign * change->amount.bytes;
            run->tracks.items[track].objects += sign * change->amount.objects;
        }
        run->tracks.items[track].event_count++;
        struct event event = {run->times.count - 1, bucket, sign * change->amount.bytes,
                              sign * change->amount.bytes_variance,
                              .by_realloc = freed && change_is_realloc(change->kind)};
        array_push(&reader->events, (struct tracked_event){track, event});
    }
}

static void read_recording(struct reader *reader, uint32_t index)
{
    struct run *run = reader->run;
    const struct process *process = view_process(reader->view, index);
    run->start = view_process_offset(reader->view, index);
    double until =
        reader->view->at < reader->view->lives[index].work_end ? reader->view->at : INFINITY;
    run->end = fmin(end_of(reader->view, index), until);
    run->over = process->state == PROCESS_ENDED && run->end >= end_of(reader->view, index);
    run->has_births = process->has_births;
    double teardown = process_teardown(reader->view->profile, process);
    run->clocks.time = (struct stretch){run->start, fmin(run->end, run->start + teardown)};
    array_each(tick, &process->ticks) {
        if (run->start + tick->end > until)
            break;
        if (tick->end <= teardown)
            array_push(&run->clocks.periods,
                       period_of_tick(reader->view->profile, process, tick - process->ticks.items,
                                      run->start));
        array_push(&run->times, run->start + tick->end);
        run->end = fmax(run->end, run->start + tick->end);
        add_changes(reader, index, tick, false);
    }
}

static bool is_undated(const struct view *view, const struct run_members *members)
{
    const uint32_t *indexes = members->processes.items;
    for (size_t i = 1; i < members->processes.count; i++)
        if (end_of(view, indexes[i]) <= end_of(view, indexes[i - 1]))
            return true;
    return false;
}

size_t run_snapshot_count(const struct view *view, const struct run_members *members)
{
    size_t count = members->processes.count;
    if (!is_undated(view, members))
        while (count > 0 && end_of(view, members->processes.items[count - 1]) > view->at)
            count--;
    return count;
}

static void read_snapshots(struct reader *reader, const struct run_members *members)
{
    const struct view *view = reader->view;
    struct run *run = reader->run;
    const uint32_t *indexes = members->processes.items;
    run->undated = is_undated(view, members);
    for (size_t i = 0, count = run_snapshot_count(view, members); i < count; i++) {
        array_push(&run->times, run->undated ? (double)i : end_of(view, indexes[i]));
        if (i > 0)
            array_each(tick, &view_process(view, indexes[i - 1])->ticks)
                add_changes(reader, indexes[i - 1], tick, true);
        array_each(tick, &view_process(view, indexes[i])->ticks)
            add_changes(reader, indexes[i], tick, false);
        run->start = run->times.items[0];
        run->end = *array_last(&run->times);
        array_push(&run->clocks.periods,
                   (struct period){.time = {run->times.items[i - (i > 0)], run->end}});
    }
    run->clocks.time = (struct stretch){run->start, run->end};
}

static void sort_by_track(struct reader *reader)
{
    struct run *run = reader->run;
    array_reserve(&run->events, reader->events.count);
    array_each(track, &run->tracks) {
        track->first_event = run->events.count;
        run->events.count += track->event_count;
        track->event_count = 0;
    }
    array_each(tracked, &reader->events) {
        struct track *track = &run->tracks.items[tracked->track];
        run->events.items[track->first_event + track->event_count++] = tracked->event;
    }
}

void event_apply(struct estimate *live, const struct event *event)
{
    double sign = event->bucket == NONE ? 1 : -1;
    live->value += sign * event->bytes;
    live->variance += sign * event->variance;
}

static void find_held_and_peak(struct reader *reader)
{
    struct run *run = reader->run;
    struct estimate live = {0};
    array_each(tracked, &reader->events) {
        const struct event *event = &tracked->event;
        event_apply(&live, event);
        if (event->step < run->clocks.periods.count)
            event_apply(&run->tracks.items[tracked->track].held, event);
        if (tracked == array_last(&reader->events) || tracked[1].event.step != event->step)
            run->peak = fmax(run->peak, live.value);
    }
}

void run_read(const struct view *view, const struct run_members *members, const bool *wanted,
              struct run *run)
{
    *run = (struct run){.process = *array_last(&members->processes)};
    const struct process *process = view_process(view, run->process);
    run->of_snapshots = process->state == PROCESS_SNAPSHOT;
    run->interval = process->interval;

    struct reader reader = {.view = view, .run = run, .wanted = wanted};
    if (run->of_snapshots)
        read_snapshots(&reader, members);
    else
        read_recording(&reader, run->process);
    clocks_close(&run->clocks);
    sort_by_track(&reader);
    find_held_and_peak(&reader);
    if (run->has_births)
        match_births(view, run);
    else
        bound_births(run);
    map_free(&reader.tracks);
    array_free(&reader.events);
}

void run_free(struct run *run)
{
    array_free(&run->times);
    clocks_free(&run->clocks);
    array_each(track, &run->tracks)
        array_free(&track->deaths);
    array_free(&run->tracks);
    array_free(&run->events);
}

struct estimate site_live_at(const struct run *run, struct site site, double time)
{
    struct estimate live = {0};
    for (size_t i = 0; i < site.count; i++) {
        const struct event *events = run->events.items + site.tracks[i]->first_event;
        for (size_t j = 0; j < site.tracks[i]->event_count; j++) {
            if (run->times.items[events[j].step] > time)
                break;
            event_apply(&live, &events[j]);
        }
    }
    return live;
}
