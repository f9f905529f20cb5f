#include "report/commands/push/pusher.h"

#include "report/base/progress.h"
#include "report/base/terminal.h"
#include "report/commands/push/stop.h"
#include "report/commands/warn_once.h"
#include "report/input/outside.h"
#include "report/input/watch.h"

#include <math.h>
#include <sys/stat.h>

enum { MOST_FAILURES_IN_A_ROW = 3 }; /* then it is the server, and the round ends */

/* What is kept of a file from one round to the next. */
struct followed {
    bool settled; /* no more will come of it, unless it is replaced */
    bool failed;
    ino_t inode;
    struct timespec modified;
};

struct followed_files {
    struct map paths;
    ARRAY(struct followed) files;
};

struct pusher {
    const struct invocation *invocation;
    struct push_settings *settings;
    void *sink;
    struct symbolizer *symbolizer;
    struct followed_files followed;
    struct observers observers;
    struct map warnings;      /* that were printed */
    struct map failures;      /* that were printed in this outage */
    size_t failures_in_a_row; /* in this round */
    bool saw_outage;          /* in this round */
};

struct pusher *pusher_new(const struct invocation *invocation, struct push_settings *settings,
                          struct error *error)
{
    if (!check_patterns(&invocation->selection, error))
        return NULL;
    void *sink = settings->kind->open(settings, error);
    if (!sink)
        return NULL;
    struct pusher *pusher = xcalloc(1, sizeof *pusher);
    *pusher = (struct pusher){invocation, settings, sink,
                              .symbolizer = symbolizer_new(&invocation->symbols)};
    return pusher;
}

static void followed_free(struct followed_files *followed)
{
    map_free(&followed->paths);
    array_free(&followed->files);
}

void pusher_free(struct pusher *pusher)
{
    if (!pusher)
        return;
    pusher->settings->kind->close(pusher->sink);
    symbolizer_free(pusher->symbolizer);
    followed_free(&pusher->followed);
    observers_free(&pusher->observers);
    map_free(&pusher->warnings);
    map_free(&pusher->failures);
    free(pusher);
}

/* Asked of a selection that did not open: would it without its tags? */
static bool only_tags_refuse(const struct profile *profile, struct selection selection,
                             struct error *error)
{
    bool has_tags = selection.tag_count > 0;
    selection.tag_count = 0;
    struct view view;
    if (!has_tags || !view_open(&view, profile, &selection, error))
        return false;
    view_close(&view);
    return true;
}

static enum push_result push_profile(struct pusher *pusher, struct profile *profile,
                                     struct error *error)
{
    const struct process *process = &profile->processes.items[0];
    if (process->unitless) {
        error_set(error, "%s: it is no heap profile: its values are not bytes", process->path);
        return PUSH_REJECTED;
    }
    symbolize(pusher->symbolizer, profile);
    array_each(warning, &profile->warnings)
        warn_once(&pusher->warnings, warning->message, warning->hint);

    struct view view;
    const struct selection *selection = &pusher->invocation->selection;
    if (!view_open(&view, profile, selection, error))
        return only_tags_refuse(profile, *selection, error) ? PUSH_LEFT_OUT : PUSH_REJECTED;
    enum push_result result = pusher->settings->kind->send(pusher->sink, &view, error);
    view_close(&view);
    return result;
}

static enum push_result push_file(struct pusher *pusher, const struct input_file *file,
                                  struct followed *followed, struct error *error)
{
    struct profile profile = {0};
    enum push_result result = PUSH_UNREADABLE;
    if (read_input_file(&profile, file->path, error)) {
        struct process *process = &profile.processes.items[0];
        observers_complete(&pusher->observers, process);
        /* A snapshot that was saved beside its recording would count the same memory twice. */
        bool is_copy = file->from_folder && process->state == PROCESS_SNAPSHOT;
        result = is_copy ? PUSH_LEFT_OUT : push_profile(pusher, &profile, error);
        followed->settled =
            process->state != PROCESS_RUNNING && (!push_failed(result) || result == PUSH_REJECTED);
    }
    followed->failed = push_failed(result);
    profile_free(&profile);
    return result;
}

/* Carries over what the last round knew of a file, unless another has taken its place. */
static struct followed *follow(struct pusher *pusher, const struct followed_files *before,
                               const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    struct followed followed = {.inode = status.st_ino, .modified = status.st_mtim};
    uint32_t index = map_find(&before->paths, path, strlen(path));
    if (index < before->files.count) {
        const struct followed *known = &before->files.items[index];
        bool rewritten =
            memcmp(&known->modified, &followed.modified, sizeof followed.modified) != 0;
        if (known->inode == followed.inode && !(known->settled && rewritten))
            followed = *known;
        followed.modified = status.st_mtim;
    }
    bool added;
    index = map_intern(&pusher->followed.paths, path, strlen(path), &added);
    if (added)
        array_push(&pusher->followed.files, followed);
    return &pusher->followed.files.items[index];
}

static bool is_outage(enum push_result result)
{
    return result == PUSH_UNAVAILABLE || result == PUSH_REFUSED;
}

static void report_failure(struct pusher *pusher, enum push_result result,
                           const struct error *error)
{
    if (stop_is_pending())
        return; /* cut short on purpose, and the last round tries it again */
    warn_once(is_outage(result) ? &pusher->failures : &pusher->warnings, error->message,
              error->hint);
}

static void end_round(struct pusher *pusher, struct round *round)
{
    struct error error;
    const struct sink_kind *kind = pusher->settings->kind;
    if (kind->end_round && !kind->end_round(pusher->sink, &error)) {
        report_failure(pusher, PUSH_UNAVAILABLE, &error);
        round->failed += round->sent;
        round->sent = 0;
        pusher->saw_outage = true;
    }
    if (!pusher->saw_outage && round->sent > 0 && pusher->failures.keys.count > 0) {
        print_failure("the server takes data again", NULL);
        map_free(&pusher->failures);
    }
}

static void visit(struct pusher *pusher, const struct input_file *file, struct followed *followed,
                  struct round *round)
{
    if (pusher->failures_in_a_row >= MOST_FAILURES_IN_A_ROW || stop_cancels_round()) {
        followed->failed = true;
        return;
    }
    /* Only the first file of an outage waits for the server. */
    size_t retries = pusher->settings->retries;
    pusher->settings->retries = pusher->failures_in_a_row > 0 ? 0 : retries;
    struct error error;
    enum push_result result = push_file(pusher, file, followed, &error);
    pusher->settings->retries = retries;

    if (followed->failed)
        report_failure(pusher, result, &error);
    round->sent += result == PUSH_SENT;
    round->unchanged += result == PUSH_NOTHING_NEW;
    pusher->saw_outage |= is_outage(result);
    pusher->failures_in_a_row = is_outage(result) ? pusher->failures_in_a_row + 1 : 0;
}

struct round pusher_round(struct pusher *pusher, const struct input_files *files)
{
    PROGRESS("Pushing");
    struct followed_files before = pusher->followed;
    pusher->followed = (struct followed_files){0};
    pusher->failures_in_a_row = 0;
    pusher->saw_outage = false;

    struct round round = {0};
    for (size_t i = 0; i < files->files.count; i++) {
        progress_at(i, files->files.count);
        struct followed *followed = follow(pusher, &before, files->files.items[i].path);
        if (!followed->settled)
            visit(pusher, &files->files.items[i], followed, &round);
        round.failed += followed->failed;
        round.open += !followed->settled;
    }
    followed_free(&before);
    observers_forget_ended(&pusher->observers, 0);
    end_round(pusher, &round);
    return round;
}

static void watch_until(struct pusher *pusher, double time)
{
    while (monotonic_seconds() + 1 < time && !stop_is_pending()) {
        stop_sleep_until(monotonic_seconds() + 1);
        observers_look(&pusher->observers, NULL);
    }
    stop_sleep_until(time);
}

struct round pusher_follow(struct pusher *pusher,
                           bool (*list)(void *context, struct input_files *files), void *context)
{
    stop_catch_signals();
    pusher->settings->cancelled = stop_cancels_round;
    progress_disable();
    for (;;) {
        double start = monotonic_seconds();
        bool is_last = stop_is_pending();
        if (is_last) {
            stop_begin_last_round();
            pusher->settings->retries = 1;
        }
        struct input_files files = {0};
        bool may_grow = list(context, &files);
        struct round round = pusher_round(pusher, &files);
        input_files_free(&files);
        if (is_last || (!may_grow && round.open == 0))
            return round;
        /* A slow round is still followed by a rest, which is left to the profiled programs. */
        double took = monotonic_seconds() - start, every = pusher->settings->every;
        watch_until(pusher, start + fmax(every, took + fmin(took, every)));
    }
}
