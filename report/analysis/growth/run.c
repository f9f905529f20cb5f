#include "report/analysis/growth/run.h"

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

/* A moment whose changes are events of a step. A snapshot holds totals, so each one first undoes
 * the one before it. */
struct source {
    const struct moment *moment;
    uint32_t step;
    bool undo;
    bool replaces; /* with no word of frees, any block that is undone may have been replaced */
};

struct reader {
    const struct view *view;
    struct run *run;
    const bool *wanted;
    const struct clocks *known;
    ARRAY(struct source) sources;
};

static void add_source(struct reader *reader, uint32_t process, const struct tick *tick, bool undo)
{
    const struct process *own = view_process(reader->view, process);
    const struct moment *moment =
        &view_moments(reader->view, process)->items[tick - own->ticks.items];
    array_push(&reader->sources, (struct source){moment, reader->run->times.count - 1, undo,
                                                 undo && !(own->has & HAS_ALLOC)});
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
    double teardown = view_process_teardown(reader->view, index);
    run->clocks.time = (struct stretch){run->start, fmin(run->end, run->start + teardown)};
    array_each(tick, &process->ticks) {
        if (run->start + tick->end > until)
            break;
        size_t step = run->times.count;
        if (tick->end <= teardown)
            array_push(&run->clocks.periods, reader->known && step < reader->known->periods.count
                                                 ? reader->known->periods.items[step]
                                                 : period_of_tick(process, step, run->start));
        array_push(&run->times, run->start + tick->end);
        run->end = fmax(run->end, run->start + tick->end);
        add_source(reader, index, tick, false);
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
                add_source(reader, indexes[i - 1], tick, true);
        array_each(tick, &view_process(view, indexes[i])->ticks)
            add_source(reader, indexes[i], tick, false);
        run->start = run->times.items[0];
        run->end = *array_last(&run->times);
        array_push(&run->clocks.periods,
                   (struct period){.time = {run->times.items[i - (i > 0)], run->end}});
    }
    run->clocks.time = (struct stretch){run->start, run->end};
}

/* Takes the next change too, if that frees just what this one allocates. */
static inline struct event take_event(struct walk *at, const struct source *source)
{
    const struct change *change = at->change;
    struct event event = {change->amount, source->step, .sign = source->undo ? -1 : 1,
                          .allocates = change->kind == CHANGE_ALLOCATED};
    if (event.allocates && source->replaces)
        return (struct event){change->amount, source->step, AGE_BUCKETS - 1, 1, .frees = true};
    if (walk_to_undoing(at))
        change = at->change;
    if (change->kind != CHANGE_ALLOCATED) {
        event.frees = true;
        event.bucket = change_age_bucket(change->kind);
        event.by_realloc = change_is_realloc(change->kind);
    }
    return event;
}

/* Makes the tracks, and returns how many events the source has. */
static size_t count_events(struct reader *reader, const struct source *source)
{
    struct run *run = reader->run;
    size_t count = 0;
    for (struct walk at = walk_of(reader->view, source->moment); walk_next(&at);) {
        if (!reader->wanted[at.path])
            continue;
        if (!run->track_plus_one[at.path]) {
            array_push(&run->tracks, (struct track){.path = at.path});
            run->track_plus_one[at.path] = run->tracks.count;
        }
        run->tracks.items[run->track_plus_one[at.path] - 1].event_count++;
        take_event(&at, source);
        count++;
    }
    return count;
}

static void place_events(struct reader *reader, const struct source *source)
{
    struct run *run = reader->run;
    struct step_total total = run->totals[source->step];
    for (struct walk at = walk_of(reader->view, source->moment); walk_next(&at);) {
        if (!reader->wanted[at.path])
            continue;
        struct track *track = &run->tracks.items[run->track_plus_one[at.path] - 1];
        struct event event = take_event(&at, source);
        track->events[track->event_count++] = event;
        if (source->step < run->clocks.periods.count)
            event_apply(&track->held, &event);
        event_apply(&total.live, &event);
        total.allocated += event.allocates ? event_bytes(&event).value : 0;
    }
    run->totals[source->step] = total;
}

static void sort_by_track(struct reader *reader)
{
    struct run *run = reader->run;
    size_t count = 0, kept = 0;
    run->track_plus_one = xcalloc(reader->view->paths.count, sizeof *run->track_plus_one);
    array_each(source, &reader->sources) {
        size_t own = count_events(reader, source);
        if (own > 0)
            reader->sources.items[kept++] = *source;
        count += own;
    }
    reader->sources.count = kept;
    struct event *next = run->events = xreallocarray(NULL, count, sizeof *run->events);
    array_each(track, &run->tracks) {
        track->events = next;
        next += track->event_count;
        track->event_count = 0;
    }
    run->totals = xcalloc(run->times.count, sizeof *run->totals);
    array_each(source, &reader->sources)
        place_events(reader, source);
    for (size_t i = 0; i < run->times.count; i++) {
        if (i > 0)
            estimate_add(&run->totals[i].live, run->totals[i - 1].live);
        run->peak = fmax(run->peak, run->totals[i].live.value);
    }
}

void run_read(const struct view *view, const struct run_members *members, const bool *wanted,
              const struct clocks *clocks, struct run *run)
{
    *run = (struct run){.process = *array_last(&members->processes)};
    const struct process *process = view_process(view, run->process);
    run->of_snapshots = process->state == PROCESS_SNAPSHOT;
    run->interval = process->interval;

    struct reader reader = {.view = view, .run = run, .wanted = wanted, .known = clocks};
    if (run->of_snapshots)
        read_snapshots(&reader, members);
    else
        read_recording(&reader, run->process);
    clocks_close(&run->clocks);
    sort_by_track(&reader);
    array_free(&reader.sources);
}

void run_free(struct run *run)
{
    array_free(&run->times);
    clocks_free(&run->clocks);
    free(run->totals);
    array_free(&run->tracks);
    free(run->track_plus_one);
    free(run->events);
}

double track_live_at(const struct run *run, const struct track *track, double time)
{
    struct estimate live = {0};
    for (size_t i = 0; i < track->event_count && run->times.items[track->events[i].step] <= time;
         i++)
        event_apply(&live, &track->events[i]);
    return live.value;
}
