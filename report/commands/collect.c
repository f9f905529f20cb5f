#include "report/commands/collect.h"

#include "report/analysis/growth/leaks.h"
#include "report/analysis/process/limit.h"
#include "report/base/progress.h"
#include "report/base/terminal.h"
#include "report/input/input.h"
#include "report/symbols/symbolize.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, POLL_NS = 200 * 1000 * 1000 };

static bool can_be_asked(const struct process *process)
{
    return process->state == PROCESS_RUNNING && process->has_births &&
           last_vital(process, VITAL_RUNTIME_HEAP_LIMIT, INFINITY) > 0;
}

static bool ask(const char *path, struct error *error)
{
    int file = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    struct file_header header;
    bool is_written = file >= 0 && pread(file, &header, sizeof header, 0) == sizeof header;
    if (is_written) {
        off_t place =
            (off_t)(header.tally_offset + offsetof(struct family_tally, collections_asked));
        sealed_word word = 0;
        uint64_t count;
        is_written = header.tally_offset && pread(file, &word, sizeof word, place) == sizeof word;
        word = seal(unseal(word, &count) ? count + 1 : 1);
        is_written = is_written && pwrite(file, &word, sizeof word, place) == sizeof word;
    }
    if (!is_written) {
        error_set(error, "%s: cannot ask for a collection: %s", path, strerror(errno));
        error_hint(error, "It takes the right to write the recording: run as its owner.");
    }
    if (file >= 0)
        close(file);
    return is_written;
}

/* One that has ended meanwhile has said all that it will. */
static bool has_answered(const struct process *asked)
{
    struct profile now = {0};
    bool has_answered = !read_input_file(&now, asked->path, &(struct error){0}) ||
                        now.processes.items[0].state != PROCESS_RUNNING ||
                        last_vital(now.processes.items, VITAL_COLLECTIONS_ANSWERED, INFINITY) >
                            fmax(0, last_vital(asked, VITAL_COLLECTIONS_ANSWERED, INFINITY));
    profile_free(&now);
    return has_answered;
}

static bool await_answer(const struct process *process, double deadline,
                         const sigset_t *interruptions, struct error *error)
{
    PROGRESS("Waiting for a garbage collection");
    while (!has_answered(process)) {
        if (wall_seconds() > deadline)
            return fail_with_hint(error, "It may be stopped, or blocked in native code.",
                                  "%s (pid %ld) has not collected its garbage within %d s",
                                  process->program, process->pid, PATIENCE_SECONDS);
        if (sigtimedwait(interruptions, NULL, &(struct timespec){.tv_nsec = POLL_NS}) > 0)
            return fail(error, "the wait for a garbage collection was interrupted");
    }
    return true;
}

static bool any_can_be_asked(const struct profile *profile)
{
    array_each(process, &profile->processes) {
        if (can_be_asked(process))
            return true;
    }
    return false;
}

static bool ask_and_await(const struct profile *profile, const sigset_t *interruptions,
                          struct error *error)
{
    bool done = true;
    array_each(process, &profile->processes)
        done = done && (!can_be_asked(process) || ask(process->path, error));
    double deadline = wall_seconds() + PATIENCE_SECONDS;
    array_each(process, &profile->processes)
        done = done &&
               (!can_be_asked(process) || await_answer(process, deadline, interruptions, error));
    return done;
}

bool collect_garbage(char *const *inputs, size_t count, struct error *error)
{
    struct profile profile = {0};
    sigset_t none;
    sigemptyset(&none);
    bool done = read_inputs(&profile, inputs, count, error) &&
                (any_can_be_asked(&profile) ||
                 fail_with_hint(error, "Only a process that is still being recorded can be asked.",
                                "--collect: no input is a running Node.js or Java process")) &&
                ask_and_await(&profile, &none, error);
    profile_free(&profile);
    return done;
}

static bool shows_growth(struct profile *profile)
{
    struct symbolizer *symbolizer = symbolizer_new(&(struct symbol_options){0});
    symbolize(symbolizer, profile);
    symbolizer_free(symbolizer);
    struct view view;
    if (!view_open(&view, profile, &(struct selection){.judges = true}, &(struct error){0}))
        return false;
    struct leaks leaks;
    leaks_find(&view, NULL, &leaks);
    bool grows = leaks.undecided.count + leaks.found.count > 0;
    leaks_free(&leaks);
    view_close(&view);
    return grows;
}

bool collect_garbage_if_telling(char *const *inputs, size_t count, const sigset_t *interruptions,
                                struct error *error)
{
    struct profile profile = {0};
    bool is_telling = read_inputs(&profile, inputs, count, &(struct error){0}) &&
                      any_can_be_asked(&profile) && shows_growth(&profile);
    bool done = !is_telling || ask_and_await(&profile, interruptions, error);
    profile_free(&profile);
    return done;
}
