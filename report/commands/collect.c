#include "report/commands/collect.h"

#include "report/analysis/process/limit.h"
#include "report/base/progress.h"
#include "report/base/terminal.h"
#include "report/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, POLL_US = 200 * 1000 };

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

static bool await_answer(const struct process *process, double deadline, struct error *error)
{
    PROGRESS("Waiting for a garbage collection");
    while (!has_answered(process)) {
        if (wall_seconds() > deadline)
            return fail_with_hint(error, "It may be stopped, or blocked in native code.",
                                  "%s (pid %ld) has not collected its garbage within %d s",
                                  process->program, process->pid, PATIENCE_SECONDS);
        usleep(POLL_US);
    }
    return true;
}

bool collect_garbage(char *const *inputs, size_t count, struct error *error)
{
    struct profile profile = {0};
    bool done = read_inputs(&profile, inputs, count, error), any = false;
    array_each(process, &profile.processes) {
        any |= can_be_asked(process);
        done = done && (!can_be_asked(process) || ask(process->path, error));
    }
    if (done && !any)
        done = fail_with_hint(error, "Only a process that is still being recorded can be asked.",
                              "--collect: no input is a running Node.js or Java process");
    double deadline = wall_seconds() + PATIENCE_SECONDS;
    array_each(process, &profile.processes)
        done = done && (!can_be_asked(process) || await_answer(process, deadline, error));
    profile_free(&profile);
    return done;
}
