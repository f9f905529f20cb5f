#include "report/profile/lifetime.h"

#include "report/profile/paths.h"

#include <fnmatch.h>
#include <math.h>
#include <signal.h>

/* A clean-up leads straight to the exit, and does little else. It may pause for this share of the
 * run (within these seconds), allocate this share of all, and keep this share of what it frees. */
static const double SLACK = 0.1, SHORTEST_PAUSE = 0.1, LONGEST_PAUSE = 30;

/* Too little to be either work or a clean-up. */
static double negligible_in(struct level level)
{
    return fmin(0.02 * level.peak, 4 << 20);
}

char *process_identity(const struct process *process)
{
    if (strcmp(process->format, "heapprof") == 0 && process->start > 0)
        return xasprintf("%s %ld %.6f %s", process_fact(process, FACT_HOST) ?: "", process->pid,
                         process->start, process->program);
    /* jemalloc writes PREFIX.PID.NUMBER.KIND.heap, and gperftools PREFIX.NUMBER.heap. */
    bool jemalloc = strcmp(process->format, "jemalloc") == 0;
    if ((!jemalloc && strcmp(process->format, "gperftools") != 0) ||
        fnmatch(jemalloc ? "*.+([0-9]).+([0-9]).[fimu]*([0-9]).heap"
                         : "*.[0-9][0-9][0-9][0-9].heap",
                process->path, FNM_EXTMATCH) != 0)
        return NULL;
    char *prefix = xstrdup(process->path);
    for (int parts = jemalloc ? 3 : 2; parts > 0; parts--)
        *strrchr(prefix, '.') = '\0';
    return prefix;
}

/* A collector frees when it pleases, so its heap says nothing of the program's plans. */
static unsigned native_heaps(void)
{
    unsigned heaps = 0;
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++)
        heaps |= (unsigned)!is_collected(heap) << heap;
    return heaps;
}

/* `sign` is 1 for a gain and -1 for a loss. */
static double beyond_noise(struct estimate net, double sign)
{
    return fmax(0, sign * net.value - Z_95 * sqrt(net.variance));
}

/* What a process did from some moment to its exit. */
struct tail {
    struct estimate *net; /* for each stack */
    double gains;  /* the sum of those that stand out of the noise: a cache's turnover does not */
    double losses; /* likewise */
    double allocated;
    struct estimate beyond; /* the net of all stacks, up to where the clean-up is known to begin */
};

static void extend_tail(struct tail *tail, const struct moment *moment)
{
    for (size_t i = 0; i < moment->change_count; i++) {
        const struct change *change = &moment->changes[i];
        struct estimate *net = &tail->net[change->stack];
        if (is_collected(change->heap))
            continue;
        tail->gains -= beyond_noise(*net, 1);
        tail->losses -= beyond_noise(*net, -1);
        struct estimate step = {change_sign(change) * change->amount->bytes,
                                change->amount->bytes_variance};
        estimate_add(net, step);
        estimate_add(&tail->beyond, step);
        tail->gains += beyond_noise(*net, 1);
        tail->losses += beyond_noise(*net, -1);
        tail->allocated += change->kind == CHANGE_ALLOCATED ? change->amount->bytes : 0;
    }
}

static double processor_seconds(const struct vitals *vitals)
{
    return (double)(vitals->value[VITAL_USER_TIME] + vitals->value[VITAL_SYSTEM_TIME]) / 1e6;
}

/* Of a stretch without changes, the seconds in which the process was not seen to compute either. */
static double idle_seconds(const struct process *process, double from, double to)
{
    const struct vitals *before = NULL, *after = NULL;
    array_each(vitals, &process->vitals) {
        if (!vitals_has(vitals, VITAL_USER_TIME))
            continue;
        before = !before || (double)vitals->time_us <= from * 1e6 ? vitals : before;
        after = vitals;
        if ((double)vitals->time_us >= to * 1e6)
            break;
    }
    if (!before)
        return to - from;
    double span = (double)(after->time_us - before->time_us) / 1e6;
    return fmin(to - from,
                fmax(span, to - from) - processor_seconds(after) + processor_seconds(before));
}

/* Goes back from the exit for as long as the process did little but free. Returns the last moment
 * of its work. */
static size_t last_of_the_work(const struct profile *profile, const struct moments *moments,
                               const double *levels, struct level whole,
                               const struct process *process)
{
    double duration = process->duration, wait = 0;
    struct tail tail = {.net = xcalloc(profile->stacks.count, sizeof *tail.net)};
    double pause = fmin(fmax(SLACK * duration, SHORTEST_PAUSE), LONGEST_PAUSE), later = duration;
    double losses = 0;
    size_t last = moments->count - 1;
    for (size_t i = last; i > 0; i--) {
        const struct moment *moment = &moments->items[i];
        extend_tail(&tail, moment);
        /* Before a clean-up, a level that is higher only by chance is not more of it. A
         * fall stands out in some stack, or else in the sum of many that each have few samples. */
        bool is_found = levels[last] - whole.live > negligible_in(whole);
        bool falls = levels[i - 1] > levels[last] &&
                     (!is_found || tail.losses > losses || beyond_noise(tail.beyond, -1) > 0);
        pause -= later - (falls ? moment->end : moment->start);
        /* One idle wait after it is no work; a slow service has many. But a heap that is gone for
         * most of the run was a passing peak. */
        if (!is_found && later - moment->end > wait)
            wait = fmax(wait, fmin(moment->end, idle_seconds(process, moment->end, later)));
        if (pause + wait < 0 || tail.allocated > SLACK * whole.allocated ||
            tail.gains > fmax(negligible_in(whole), SLACK * (levels[i - 1] - whole.live)))
            break;
        last = falls ? i - 1 : last;
        losses = falls ? tail.losses : losses;
        tail.beyond = falls ? (struct estimate){0} : tail.beyond;
        later = moment->start;
    }
    free(tail.net);
    return last;
}

static double allocated_between(const struct moments *moments, double from, double to)
{
    double bytes = 0;
    array_each(moment, moments)
        bytes += moment->end > from && moment->end <= to ? moment->allocated : 0;
    return bytes;
}

/* Whether the heap, from `top`, had only come back down at `bottom`, and stayed there until
 * `until`: for longer than it had been up, or while the work went on as before. */
static bool was_a_spike(const struct moments *moments, const double *levels, size_t top,
                        size_t bottom, double until, double negligible)
{
    while (top > 0 && levels[top - 1] > levels[bottom] + negligible)
        top--;
    double rose = moments->items[top].start, fell = moments->items[bottom].end, rest = until - fell;
    double work = allocated_between(moments, rose - rest, nextafter(rose, 0));
    bool works_on = work > 0 && allocated_between(moments, fell, until) > work / 2;
    return rest >= SHORTEST_PAUSE &&
           (fell - rose < rest || (fell - rose < SLACK * until && works_on));
}

/* A spike just before the exit is no clean-up, though that may follow. Returns the last moment of
 * the work, which is `last` unless that is the top of one. */
static size_t past_spikes(const struct moments *moments, const double *levels, size_t last,
                          double duration, double negligible)
{
    for (size_t bottom = last + 1; bottom < moments->count; bottom++) {
        size_t next = bottom + 1;
        while (next < moments->count && levels[next] >= levels[bottom] - negligible)
            next++;
        double until = next < moments->count ? moments->items[next].start : duration;
        if (levels[last] - levels[bottom] > negligible &&
            was_a_spike(moments, levels, last, bottom, until, negligible))
            bottom = last = next - 1;
    }
    return last;
}

/* A last fall is only one more of a sawtooth's if the heap lately fell as low, by half as much. */
static bool is_routine_fall(const struct moments *moments, const double *levels, size_t from,
                            double negligible)
{
    double bottom = levels[moments->count - 1], highest = bottom;
    for (size_t i = 0; i < from; i++) {
        if (moments->items[i].end < moments->items[from].end / 2)
            continue;
        highest = fmax(highest, levels[i]);
        if (levels[i] <= bottom + negligible && highest - levels[i] >= (levels[from] - bottom) / 2)
            return true;
    }
    return false;
}

double process_teardown(const struct profile *profile, const struct process *process)
{
    struct ending ending = process->ending;
    bool shut_down =
        ending.kind == ENDING_EXITED || (ending.kind == ENDING_SIGNALED && ending.code != SIGKILL);
    if (process->state != PROCESS_ENDED || !shut_down || process->ticks.count < 2)
        return process->duration;
    struct moments moments = moments_of(process, 0, native_heaps());
    double *levels = xcalloc(moments.count, sizeof *levels), time = process->duration;
    struct level level = level_of(&moments, INFINITY, levels);
    double negligible = negligible_in(level);
    size_t last = last_of_the_work(profile, &moments, levels, level, process);
    last = past_spikes(&moments, levels, last, process->duration, negligible);
    if (levels[last] - level.live > negligible &&
        !is_routine_fall(&moments, levels, last, negligible)) {
        const struct moment *next = &moments.items[last + 1];
        time = next->start < next->end ? next->start : next[-1].end;
    }
    free(levels);
    array_free(&moments);
    return time;
}

double view_process_teardown(const struct view *view, uint32_t process)
{
    double *time = &view->private->teardowns[process];
    if (isnan(*time))
        *time = process_teardown(view->profile, view_process(view, process));
    return *time;
}

static double teardown_of(const struct view *view, uint32_t index)
{
    const struct process *process = view_process(view, index);
    double time = view_process_teardown(view, index);
    return time < process->duration ? view->lives[index].start + time : view->lives[index].end;
}

double view_teardown(const struct view *view)
{
    double latest = view->any_runs ? view->duration : 0;
    array_each(index, &view->processes)
        latest = view->any_runs ? latest : fmax(latest, teardown_of(view, *index));
    return latest;
}

double view_process_time(const struct view *view, uint32_t process)
{
    const struct life *life = &view->lives[process];
    double time = fmin(view->at, life->work_end), duration = view_process(view, process)->duration;
    return time >= life->start + duration ? duration : time - life->start;
}

bool view_counts_process(const struct view *view, uint32_t process)
{
    const struct life *life = &view->lives[process];
    return life->start <= view->at && life->counted_until > -INFINITY &&
           !(life->exit && view_counts(view, array_last(&life->moments), view->at));
}

double view_unfreed(const struct view *view, uint32_t process)
{
    double bytes = 0;
    array_each(index, &view->processes) {
        const struct life *life = &view->lives[*index];
        if ((process != NONE && process != *index) || life->end > view->at ||
            view_process(view, *index)->state != PROCESS_ENDED)
            continue;
        bytes += view_level(view, *index, life->end).live;
    }
    return bytes;
}

/* Dumps without times go by their numbers: a shell puts heap.10 before heap.2. */
static int by_start(const void *left, const void *right, void *context)
{
    const struct view *view = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    double difference =
        view->lives[a].start - view->lives[b].start ?: view->lives[a].end - view->lives[b].end;
    return difference != 0 ? (difference > 0) - (difference < 0)
                           : strverscmp(view_process(view, a)->path, view_process(view, b)->path);
}

/* The caller frees it. */
static uint32_t *in_order_of_start(const struct view *view)
{
    uint32_t *order = xcalloc(view->processes.count, sizeof *order);
    for (size_t i = 0; i < view->processes.count; i++)
        order[i] = view->processes.items[i];
    qsort_r(order, view->processes.count, sizeof *order, by_start, (void *)view);
    return order;
}

double view_seconds_lived(const struct view *view)
{
    uint32_t *order = in_order_of_start(view);
    double seconds = 0, reached = 0;
    for (size_t i = 0; i < view->processes.count; i++) {
        const struct life *life = &view->lives[order[i]];
        double end = fmin(life->end, view->at);
        if (view_process(view, order[i])->state != PROCESS_SNAPSHOT) {
            seconds += fmax(0, end - fmax(reached, life->start));
            reached = fmax(reached, end);
        }
    }
    free(order);
    return seconds;
}

/* An ended process frees what it held. A dump takes back its allocations too, which the next one
 * holds again. */
static void add_exit(struct view *view, uint32_t index, double time)
{
    const struct process *process = view_process(view, index);
    struct life *life = &view->lives[index];
    bool is_dump = process->state == PROCESS_SNAPSHOT;
    ARRAY(struct change) changes = {0};
    ARRAY(struct amount) amounts = {0};
    array_reserve(&changes, 1);
    array_reserve(&amounts, 1);
    struct map places = {0};
    array_each(change, &process->changes) {
        uint32_t key[] = {change->stack, is_dump ? change->kind : change_freed(UINT64_MAX, false)};
        uint32_t place = map_intern(&places, key, sizeof key, NULL);
        if (place == changes.count) {
            array_push(&changes,
                       (struct change){.stack = key[0], .kind = key[1], .heap = change->heap});
            array_push(&amounts, (struct amount){0});
        }
        amount_add_scaled(&amounts.items[place], change->amount,
                          is_dump ? -1 : change_sign(change));
    }
    map_free(&places);
    for (size_t i = 0; i < amounts.count; i++)
        changes.items[i].amount = &amounts.items[i];
    life->exit = changes.items;
    life->exit_amounts = amounts.items;
    array_push(&life->moments,
               (struct moment){time, time, index, NONE, life->exit, .change_count = changes.count});
}

static void end_earlier_dumps(struct view *view, const uint32_t *order)
{
    struct map identities = {0};
    uint32_t *latest = xcalloc(view->processes.count, sizeof *latest);
    for (size_t i = 0; i < view->processes.count; i++) {
        const struct process *process = view_process(view, order[i]);
        char *identity = process->state == PROCESS_SNAPSHOT ? process_identity(process) : NULL;
        if (!identity)
            continue;
        bool is_first;
        uint32_t series = map_intern(&identities, identity, strlen(identity), &is_first);
        const struct life *life = &view->lives[order[i]];
        if (!is_first)
            add_exit(view, latest[series],
                     life->moments.count ? life->moments.items[0].end : life->end);
        latest[series] = order[i];
        free(identity);
    }
    free(latest);
    map_free(&identities);
}

const char *process_master(const struct process *process)
{
    bool is_worker = process_fact(process, FACT_PARENT_PROGRAM) == process->program;
    return process_fact(process, is_worker ? FACT_PARENT_PID : FACT_PID);
}

/* A server that was killed while idle leaves no record of when. Those of its processes that
 * recorded only their start-up are taken to have lived as long as any, or until a later one came
 * instead. */
static double guess_end(const struct view *view, const uint32_t *order, size_t place)
{
    const struct process *process = view_process(view, order[place]);
    const struct life *life = &view->lives[order[place]];
    const char *master = process_master(process);
    double end = life->end;
    for (size_t i = 0; master && i < view->processes.count; i++) {
        const struct life *other = &view->lives[order[i]];
        if (process_master(view_process(view, order[i])) != master)
            continue;
        if (other->start > life->start + TOGETHER && master != process_fact(process, FACT_PID))
            return fmax(life->end, fmin(end, other->start));
        end = fmax(end, other->end);
    }
    return end;
}

static int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return (a->tick > b->tick) - (a->tick < b->tick);
}

static void set_clock(struct view *view)
{
    array_each(index, &view->processes) {
        double start = view_process(view, *index)->start;
        if (start > 0 && (view->origin == 0 || start < view->origin))
            view->origin = start;
    }
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        struct life *life = &view->lives[*index];
        life->start = process->start > 0 ? process->start - view->origin : 0;
        life->moments = moments_of(process, life->start, 0);
        array_each(moment, &life->moments)
            moment->process = *index;
        life->end = fmax(life->start + process->duration,
                         life->moments.count ? array_last(&life->moments)->end : 0);
        life->work_end = life->counted_until = INFINITY;
        view->duration = fmax(view->duration, life->end);
        view->any_runs |= process->state == PROCESS_RUNNING;
    }
}

static void select_changes(const struct view *view, struct moment *moment)
{
    struct moment sums = {.selects_none = true};
    for (struct walk at = walk_of(view, moment); walk_next(&at); sums.selects_none = false)
        moment_select(&sums, at.change);
    moment->allocated = sums.allocated;
    moment->net = sums.net;
    moment->selects_none = sums.selects_none;
}

void lives_build(struct view *view)
{
    set_clock(view);
    uint32_t *order = in_order_of_start(view);
    end_earlier_dumps(view, order);
    for (size_t i = 0; i < view->processes.count; i++) {
        const struct process *process = view_process(view, order[i]);
        struct life *life = &view->lives[order[i]];
        if (process->state == PROCESS_ENDED) {
            if (process->ending.kind == ENDING_NONE && process->duration < TOGETHER &&
                !view->any_runs)
                life->end = guess_end(view, order, i);
            double exit = nextafter(life->end, INFINITY);
            /* Hosts' clocks differ, but one that runs has outlived all that have ended. */
            view->duration = view->any_runs ? fmax(view->duration, exit) : view->duration;
            if (exit <= view->duration)
                add_exit(view, order[i], exit);
        }
        array_each(moment, &life->moments) {
            select_changes(view, moment);
            array_push(&view->moments, *moment);
        }
    }
    free(order);
    if (view->processes.count > 1)
        array_sort(&view->moments, compare_moments);
}

struct event {
    double time, bytes;
    enum { EVENT_START, EVENT_MIDDLE, EVENT_END } kind;
};

static int compare_events(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time) ?: (int)a->kind - (int)b->kind;
}

/* Its value of the tag that the view is split by, interned; or NULL. */
static const char *group_of(const struct view *view, uint32_t process)
{
    const char *by = view->selection.by;
    return by ? process_tag(view_process(view, process), by) : NULL;
}

/* The time whose processes came to hold the most. Only the middles of lives are tried, since a
 * worker's may just overlap its replacement's. */
static double fullest_time(const struct view *view, const char *group)
{
    ARRAY(struct event) events = {0};
    array_each(index, &view->processes) {
        const struct life *life = &view->lives[*index];
        double start = fmax(life->start, view->selection.since);
        if (life->counted_until == INFINITY || start > life->end || group_of(view, *index) != group)
            continue;
        double bytes = view_level(view, *index, life->work_end).live;
        array_push(&events, (struct event){start, bytes, EVENT_START});
        array_push(&events, (struct event){(start + life->end) / 2, 0, EVENT_MIDDLE});
        array_push(&events, (struct event){life->end, -bytes, EVENT_END});
    }
    array_sort(&events, compare_events);
    double sum = 0, most = -INFINITY, time = view->duration;
    array_each(event, &events) {
        sum += event->bytes;
        if (event->kind == EVENT_MIDDLE && sum > most) {
            most = sum;
            time = event->time;
        }
    }
    array_free(&events);
    return time;
}

static void keep_side_by_side(struct view *view)
{
    struct map groups = {0};
    double *times = xcalloc(view->processes.count, sizeof *times);
    array_each(index, &view->processes) {
        struct life *life = &view->lives[*index];
        const char *group = group_of(view, *index);
        bool is_new;
        uint32_t number = map_intern(&groups, &group, sizeof group, &is_new);
        double time = times[number] = is_new ? fullest_time(view, group) : times[number];
        if (life->counted_until < INFINITY && (time < life->start || time > life->end)) {
            life->counted_until = -INFINITY;
            view->omits_ended = true;
        }
    }
    free(times);
    map_free(&groups);
}

void view_move(struct view *view, double time, bool at_teardown)
{
    size_t ended = 0;
    view->at = time;
    view->before_teardown = view->sums_ended = view->omits_ended = false;
    array_each(index, &view->processes) {
        struct life *life = &view->lives[*index];
        if (view_process(view, *index)->state != PROCESS_ENDED)
            continue;
        life->work_end = at_teardown ? teardown_of(view, *index) : life->end;
        life->counted_until = INFINITY;
        if (view->any_runs || (!at_teardown && view->at < view->duration))
            continue;
        life->counted_until = life->work_end;
        view->before_teardown |= life->work_end < life->end;
        view->sums_ended = ++ended > 1;
    }
    if (view->sums_ended && view->selection.side_by_side)
        keep_side_by_side(view);
}
