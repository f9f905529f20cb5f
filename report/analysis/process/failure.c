#include "report/analysis/process/failure.h"

#include "report/analysis/process/limit.h"
#include "report/profile/residence.h"

#include <math.h>
#include <signal.h>

/* A program that gives up unwinds, writes a message and ends. The kernel then takes its memory
 * back, and perhaps dumps it first. A runtime also runs its shutdown hooks. */
static const double LAST_WORDS_SECONDS = 0.75, LAST_WORDS_BYTES = 4 << 20;
static const double BYTES_RELEASED_A_SECOND = 200 << 20, SHUTDOWN_SECONDS = 10;

/* No collector fails a small request while this share of its heap is free. */
static const double AMPLE_ROOM = 0.25;

bool is_runtime_shortage(const struct shortage *shortage)
{
    return shortage->kind >= SHORTAGE_JS_HEAP && shortage->kind != SHORTAGE_JAVA_OTHER;
}

bool is_outsize(const struct shortage *shortage)
{
    switch (shortage->kind) {
    case SHORTAGE_GC_OVERHEAD:
    case SHORTAGE_METASPACE:
    case SHORTAGE_CLASS_SPACE:
    case SHORTAGE_JAVA_THREAD:
    case SHORTAGE_WORKER_HEAP:
        return false;
    case SHORTAGE_REFUSED:
        return shortage->asked > LAST_WORDS_BYTES;
    default:
        return shortage->limit == 0 || shortage->asked > shortage->limit ||
               shortage->limit - shortage->used >= AMPLE_ROOM * shortage->limit;
    }
}

/* Those signals that a program brings upon itself, and not those that it is sent. */
static bool ended_in_error(const struct process *process)
{
    struct ending ending = process->ending;
    int code = ending.code;
    if (ending.kind == ENDING_SIGNALED)
        return code == SIGABRT || code == SIGSEGV || code == SIGBUS || code == SIGILL ||
               code == SIGTRAP;
    bool obeyed_a_signal = code == 128 + SIGTERM || code == 128 + SIGINT || code == 128 + SIGHUP;
    return ending.kind == ENDING_NONE ||
           (ending.kind == ENDING_EXITED && code != 0 && !obeyed_a_signal);
}

struct usage {
    double allocated; /* as the library counts it for a shortage */
    double live;
    double last_allocation; /* the start of its tick */
};

static struct usage usage_of(const struct profile *profile, const struct process *process)
{
    struct usage usage = {0};
    array_each(tick, &process->ticks) {
        for (size_t i = 0; i < tick->change_count; i++) {
            const struct change *change = &process->changes.items[tick->first_change + i];
            if (is_thread_stack(&profile->stacks.items[change->stack]))
                continue;
            usage.live += change_sign(change) * change->amount->bytes;
            if (change->kind == CHANGE_ALLOCATED) {
                usage.allocated += change->amount->bytes;
                usage.last_allocation = tick->start;
            }
        }
    }
    return usage;
}

static bool died_of(const struct profile *profile, const struct process *process,
                    const struct shortage *shortage)
{
    if (process->state != PROCESS_ENDED || !ended_in_error(process))
        return false;
    double resident = fmax(0, last_vital(process, VITAL_RESIDENT, INFINITY));
    double afterwards = process->duration - shortage->time - resident / BYTES_RELEASED_A_SECOND;
    if (shortage->kind == SHORTAGE_JS_HEAP || shortage->kind == SHORTAGE_JS_OBJECT)
        return true;
    if (is_runtime_shortage(shortage))
        return afterwards < SHUTDOWN_SECONDS;
    /* Its other threads work on meanwhile, at their usual pace. */
    struct usage usage = usage_of(profile, process);
    bool has_threads = last_vital(process, VITAL_THREADS, INFINITY) > 1;
    double pace = has_threads ? shortage->allocated / fmax(shortage->time, 1) : 0;
    /* A crash is dated from outside, after any crash handler and on a machine that may thrash. But
     * a program can go on quietly after one outsize request. */
    bool is_dated_late = process->ending.kind == ENDING_SIGNALED && !is_outsize(shortage);
    return (afterwards < LAST_WORDS_SECONDS || is_dated_late) &&
           usage.last_allocation < shortage->time + LAST_WORDS_SECONDS &&
           usage.allocated - shortage->allocated < LAST_WORDS_BYTES + pace * LAST_WORDS_SECONDS;
}

/* A block that is written right after it is allocated is in no reading yet. */
static bool was_near_a_limit(const struct profile *profile, const struct process *process)
{
    struct limit limit = nearest_limit(process, HEAP_MALLOC, INFINITY);
    double unwritten =
        usage_of(profile, process).live - last_vital(process, VITAL_RESIDENT, INFINITY);
    return limit.name && limit.room - fmax(0, unwritten) < (1 - NEAR_FOR_THE_KILLED) * limit.bytes;
}

/* A count for its own cgroup, taken as it died, leaves no doubt. Any other may be of a stranger. */
static enum outcome killing_of(const struct profile *profile, const struct process *process)
{
    struct oom_kills kills = process->oom_kills;
    if (kills.count == 0)
        return OUTCOME_NONE;
    bool is_witnessed = kills.until_its_end && process->ending.kind == ENDING_SIGNALED;
    bool is_confined = last_vital(process, VITAL_CGROUP_LIMIT, INFINITY) > 0;
    if (is_witnessed && kills.where == OOM_KILLS_IN_CGROUP && is_confined)
        return OUTCOME_KILLED;
    if (!was_near_a_limit(profile, process))
        return OUTCOME_NONE;
    return is_witnessed ? OUTCOME_KILLED : OUTCOME_PROBABLY_KILLED;
}

/* Worse than a request that was refused, which a program may have made just to try. */
static bool is_grave(const struct shortage *shortage)
{
    return is_runtime_shortage(shortage) || !is_outsize(shortage);
}

struct failure failure_of(const struct profile *profile, const struct process *process, double time)
{
    bool is_over = time >= process->duration;
    enum outcome killing = is_over ? killing_of(profile, process) : OUTCOME_NONE;
    if (killing != OUTCOME_NONE)
        return (struct failure){killing, NULL, process->duration};
    const struct shortage *last = NULL, *grave = NULL;
    array_each(shortage, &process->shortages) {
        if (shortage->time > time)
            break;
        last = shortage;
        /* What fails on the way out is a consequence. */
        bool follows = grave && is_runtime_shortage(grave) && shortage->kind != grave->kind &&
                       shortage->time - grave->time < LAST_WORDS_SECONDS;
        grave = is_grave(shortage) && !follows ? shortage : grave;
    }
    if (!last)
        return (struct failure){0};
    if (is_over && grave && is_runtime_shortage(grave) && died_of(profile, process, grave))
        return (struct failure){OUTCOME_DIED, grave, grave->time};
    if (is_over && died_of(profile, process, last))
        return (struct failure){OUTCOME_DIED, last, last->time};
    last = grave ?: last;
    return (struct failure){OUTCOME_SURVIVED, last, last->time};
}

double time_when_full(const struct profile *profile, const struct process *process)
{
    array_each(shortage, &process->shortages)
        if (!is_outsize(shortage) && shortage->limit > 0)
            return shortage->time;
    return killing_of(profile, process) != OUTCOME_NONE ? process->duration : INFINITY;
}
