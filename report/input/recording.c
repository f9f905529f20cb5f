/* capture.c copies the records out of the file, and replay.c puts them into the model. This works
 * out what they say of the process as a whole. */
#include "report/input/recording.h"

#include "format/unseen.h"
#include "report/base/terminal.h"
#include "report/base/units.h"
#include "report/input/cut_stacks.h"
#include "report/input/oom_kills.h"
#include "report/input/readings.h"
#include "report/input/replay.h"
#include "report/profile/unseen.h"

#include <math.h>

static double number_fact(const struct process *process, const char *key)
{
    const char *text = process_fact(process, key);
    return text ? (double)strtoull(text, NULL, 10) : 0;
}

static double largest_interval(const struct process *process)
{
    double interval = number_fact(process, FACT_INTERVAL), allocated = 0;
    if (interval > 0 || !process_fact(process, FACT_INTERVAL))
        return interval;
    array_each(change, &process->changes) {
        if (change->kind == CHANGE_ALLOCATED)
            allocated += change->amount->bytes;
    }
    return fmin(fmax(round(allocated / AUTO_INTERVAL_SHARE), 1), AUTO_INTERVAL_LIMIT);
}

/* A snapshot of another profiler's file holds only what that file did. */
static unsigned metrics_held(const struct process *process)
{
    const char *held = process_fact(process, FACT_SNAPSHOT);
    if (held && strcmp(held, "alloc") == 0)
        return HAS_ALLOC;
    return held && strcmp(held, "live") == 0 ? HAS_LIVE : HAS_ALLOC | HAS_LIVE;
}

static void apply_facts(struct profile *profile, struct process *process)
{
    const char *program = process_fact(process, FACT_PROGRAM);
    const char *host = process_fact(process, FACT_HOST);
    if (program)
        process->program = program;
    process->pid = (long)fmin(number_fact(process, FACT_PID), INT32_MAX);
    process->start = number_fact(process, FACT_START) / 1e6;
    process->interval = largest_interval(process);
    process->has = metrics_held(process);
    if (host && !process_tag(process, "host"))
        array_push(&process->tags, (struct pair){strings_add(&profile->strings, "host"), host});
}

static int compare_vitals(const void *left, const void *right)
{
    const struct vitals *a = left, *b = right;
    return (a->time_us > b->time_us) - (a->time_us < b->time_us);
}

static void settle_state(struct process *process, const struct capture *capture)
{
    process->ending = capture->ending;
    memcpy(process->left_out, capture->left_out, sizeof process->left_out);
    process->cut_short = capture->size < capture->whole_size;
    process->duration = fmax(process->duration, capture->ending.time_us / 1e6);
    if (process->ticks.count > 0)
        process->duration = fmax(process->duration, array_last(&process->ticks)->end);
    if (process_fact(process, FACT_SNAPSHOT)) {
        process->state = PROCESS_SNAPSHOT;
    } else if (capture->writer_alive && capture->ending.kind == ENDING_NONE) {
        process->state = PROCESS_RUNNING;
        if (process->start > 0)
            process->duration = fmax(process->duration, wall_seconds() - process->start);
    } else {
        process->state = PROCESS_ENDED;
    }
    array_sort(&process->vitals, compare_vitals);
}

char *left_out_text(const struct process *process, enum left_out why)
{
    static const char *const reasons[] = {
        [LEFT_OUT_BRIEF] = "ended within a second, having allocated under 8 MiB",
        [LEFT_OUT_NO_ROOM] = "started when the folder was full",
        [LEFT_OUT_UNREACHABLE] = "could make no file, as in a chroot or on a full disk",
    };
    const struct left_out_count *count = &process->left_out[why];
    return xasprintf("%s descendant%s that %s%s%s%s", format_count(count->processes).text,
                     count->processes == 1 ? "" : "s", reasons[why], count->bytes ? " (" : "",
                     count->bytes ? format_bytes(count->bytes).text : "",
                     count->bytes ? " allocated in all)" : "");
}

static void warn_of_left_out(struct profile *profile, const struct process *process)
{
    static const char *const hints[LEFT_OUT_REASONS] = {
        [LEFT_OUT_NO_ROOM] = "Make room with 'heapprof prune', or raise HEAPPROF_MAX_FOLDER.",
    };
    for (enum left_out why = 0; why < LEFT_OUT_REASONS; why++) {
        /* Brief ones matter once they would, as one process, have had a recording. */
        const struct left_out_count *count = &process->left_out[why];
        if (count->processes == 0 || (why == LEFT_OUT_BRIEF && count->bytes < BRIEF_BYTES))
            continue;
        char *text = left_out_text(process, why);
        profile_warn(profile, hints[why], "%s (pid %ld): the figures leave out %s",
                     process->program, process->pid, text);
        free(text);
    }
}

static void add_warnings(struct profile *profile, const struct process *process,
                         const struct capture *capture)
{
    if (process->cut_short)
        profile_warn(profile,
                     "The figures cover only what is left. If it is a copy, copy it again.",
                     "%s: the recording is cut short: %s of its %s bytes are there", process->path,
                     format_count(capture->size).text, format_count(capture->whole_size).text);
    if (process->ending.kind == ENDING_STOPPED && !process_fact(process, FACT_DETACHED))
        profile_warn(profile, "The program ran on, but the figures end there.",
                     "%s: recording stopped after %s%s%s", process->path,
                     format_duration(process->duration).text, process->ending.code ? ": " : "",
                     process->ending.code ? strerror(process->ending.code) : "");
    warn_of_left_out(profile, process);
    /* By program, not by file, so that a fleet's copies of one note are one warning. */
    const char *program = *process->program ? process->program : process->path;
    const struct unseen *unseen = unseen_named(process_fact(process, FACT_UNSEEN_RUNTIME));
    if (unseen)
        profile_warn(profile, unseen->remedy, UNSEEN_RUNTIME, program, unseen->runtime);
    array_each(note, &process->notes)
        profile_warn(profile, NULL, "%s: %s", program, note->value);
}

static bool add_process(struct profile *profile, const struct source *source,
                        const struct capture *capture)
{
    struct process *process = profile_add_process(profile, source->path, "heapprof");
    size_t first_location = profile->locations.count;
    if (!(source->replay ? replay_resume(source->replay, profile, capture)
                         : replay_records(profile, capture))) {
        process_free(process);
        profile->processes.count--;
        for (size_t i = first_location; i < profile->locations.count; i++)
            profile->locations.items[i].process = NONE;
        return false;
    }
    apply_facts(profile, process);
    settle_state(process, capture);
    if (capture->readings.bytes)
        process_add_readings(process, capture->readings.bytes, capture->readings.size);
    else
        process_add_readings_beside(process);
    process->oom_kills = oom_kills_of(process, capture->oom_kills);
    process->has_births = capture->minor >= 1 && process->state != PROCESS_SNAPSHOT;
    if (process->state != PROCESS_SNAPSHOT)
        note_cut_stacks(profile, process);
    add_warnings(profile, process, capture);
    return true;
}

bool read_recording(struct profile *profile, const struct source *source, struct error *error)
{
    struct capture capture;
    bool done = capture_take(&capture, source, error) &&
                (add_process(profile, source, &capture) ||
                 recording_damaged(source->path, "a record is malformed", error));
    capture_free(&capture);
    return done;
}
