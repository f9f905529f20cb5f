#include "report/base/progress.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/commands/attach/family.h"
#include "report/commands/attach/fetch.h"
#include "report/commands/collect.h"
#include "report/commands/next.h"
#include "report/commands/options.h"
#include "report/commands/run/libraries.h"
#include "report/commands/run/recordings.h"
#include "report/commands/run/settings.h"
#include "report/input/proc.h"
#include "report/input/running.h"
#include "report/profile/origin.h"
#include "report/symbols/signature.h"

#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const double POLL_SECONDS = 0.25;

static bool take_pid(const struct invocation *invocation, pid_t *pid, struct error *error)
{
    const char *text = invocation->operand_count == 1 ? invocation->operands[0] : "";
    char *end;
    long number = strtol(text, &end, 10);
    *pid = (pid_t)number;
    if (*text >= '0' && *text <= '9' && !*end && number > 0 && number == *pid)
        return number != getpid() || fail(error, "%ld is this command itself", number);
    usage_error(invocation, error, "%s needs one process id", invocation->command->name);
    return false;
}

__attribute__((format(printf, 1, 2))) static void tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = xvasprintf(format, arguments);
    va_end(arguments);
    print_text(stderr, line);
    fputc('\n', stderr);
    free(line);
}

/* A folder that is made for another user's process is given to that user. */
static char *prepare_folder(const struct invocation *invocation, pid_t pid, struct error *error)
{
    const char *asked = option_value(invocation, "output");
    bool is_new = asked && access(asked, F_OK) != 0;
    char *folder = choose_folder(invocation, error);
    uid_t user = proc_status_number(pid, "Uid");
    if (folder && is_new && user != geteuid() && proc_state(pid))
        (void)!lchown(folder, user, proc_status_number(pid, "Gid")); /* or else it is fetched */
    return folder;
}

static void report_start(const struct attach_result *attached, const struct fetch *fetch)
{
    tell("heapprof: attached to %s, which paused for %s.", attached->name,
         format_duration(attached->pause).text);
    tell("Recording to %s", fetch->recording);
    if (fetch->source >= 0)
        tell("That is a link. The process cannot write there, so until it is detached it records "
             "to its own %s.",
             fetch->source_path);
    tell("The %s that it already had is not in the recording.",
         format_bytes((double)attached->resident_bytes).text);
}

static void warn_of_allocator(const struct attach_result *attached)
{
    struct elf_file file;
    if (attached->has_linked_allocator ||
        !elf_file_open(&file, NULL, proc_path(living_thread(attached->pid), "exe").text))
        return;
    const struct unseen *unseen = unseen_in_file(&file);
    const char *name = unseen ? unseen->runtime : allocator_by_signature(&file);
    if (unseen)
        print_warningf(unseen->remedy, UNSEEN_RUNTIME, attached->name, name);
    else if (name)
        print_warningf(unseen_allocator_hint(&file), UNSEEN_ALLOCATOR, attached->name, name);
    elf_file_close(&file);
}

static void mention_children(const struct family *earlier)
{
    size_t count = earlier->members.count;
    if (count > 0)
        tell("Its %zu earlier descendant%s not recorded: attach to each, such as %d.", count,
             count == 1 ? " is" : "s are", earlier->members.items[0]);
}

static void offer_for_process(pid_t pid, bool is_attached)
{
    /* `holders` cannot name a script's variables. */
    char *program = realpath(proc_path(living_thread(pid), "exe").text, NULL);
    bool runs_script = program && is_interpreter(program);
    free(program);
    const struct next_step steps[] = {
        {is_attached ? "leaks" : NULL, NULL, "what has grown since"},
        {runs_script ? NULL : "holders", NULL,
         is_attached ? "what holds the memory from before" : "which variable keeps the memory"},
        is_attached
            ? (struct next_step){"detach", NULL, "end the recording"}
            : (struct next_step){"attach", NULL,
                                 runs_script
                                     ? "stay attached, for a longer look"
                                     : "stay attached, for leaks --collect and explain --holders"},
    };
    char digits[16];
    snprintf(digits, sizeof digits, "%d", pid);
    print_next_steps(digits, steps, COUNT_OF(steps));
}

static bool is_running(pid_t pid)
{
    char state = proc_state(living_thread(pid));
    return state && state != 'Z' && state != 'X';
}

static void wait_for(double seconds, const sigset_t *interruptions, struct family *family,
                     pid_t pid)
{
    PROGRESS("Recording");
    for (double end = monotonic_seconds() + seconds, left;
         (left = end - monotonic_seconds()) > 0 && is_running(pid);) {
        progress_at((size_t)(1000 * (1 - left / seconds)), 1000);
        struct timespec nap = {0, (long)(fmin(left, POLL_SECONDS) * 1e9)};
        if (sigtimedwait(interruptions, NULL, &nap) > 0)
            break;
        family_update(family, pid);
    }
}

static void report_end(const struct attach_result *result, size_t children)
{
    if (children > 0)
        tell("heapprof: detached from %s and %zu of its descendants.", result->name, children);
    else
        tell("heapprof: detached from %s.", result->name);
}

static void report_early_end(const struct attach_result *attached, const struct attach_result *now)
{
    const char *reason = !is_running(attached->pid) ? "the process has ended"
                         : now->family
                             ? "another command detached it"
                             : "it executed another program. To record that, attach again";
    tell("heapprof: the recording of %s ended before that: %s.", attached->name, reason);
}

/* The last of these is its id in its own container, which its recording has. */
static long innermost_pid(pid_t pid)
{
    static const char label[] = "\nNSpid:";
    struct contents status = proc_read(pid, "status");
    char *at = status.bytes ? strstr(status.bytes, label) : NULL;
    long inner = pid;
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t';)
        inner = strtol(at, &at, 10);
    free(status.bytes);
    return inner;
}

/* The process's own is there in any case. Free them with run_recordings_free(). */
static struct run_recordings recordings_of(const struct run *run, const struct fetch *fetch)
{
    struct run_recordings recordings = run_recordings_find(run, true);
    if (recordings.all.count == 0)
        array_push(&recordings.all, (struct run_recording){.path = xstrdup(fetch->recording)});
    return recordings;
}

/* Ends with NULL. The caller frees the list, and not its items. */
static char **paths_of(const struct run_recordings *recordings)
{
    char **paths = xcalloc(recordings->all.count + 1, sizeof *paths);
    for (size_t i = 0; i < recordings->all.count; i++)
        paths[i] = recordings->all.items[i].path;
    return paths;
}

/* Once it is detached, a runtime can no longer be asked what is garbage. */
static void settle_garbage(const struct run *run, const struct fetch *fetch,
                           const sigset_t *interruptions)
{
    struct run_recordings recordings = recordings_of(run, fetch);
    char **paths = paths_of(&recordings);
    struct error error = {0};
    if (!collect_garbage_if_telling(paths, recordings.all.count, interruptions, &error))
        print_warning(error.message, error.hint);
    free(paths);
    run_recordings_free(&recordings);
}

static int print_verdict(const struct run *run, const struct fetch *fetch, struct error *error)
{
    struct run_recordings recordings = recordings_of(run, fetch);
    char **paths = paths_of(&recordings);
    struct invocation invocation;
    int status = invocation_parse(&invocation, commands[COMMAND_leaks], paths, error)
                     ? leaks_main(&invocation, error)
                     : STATUS_BAD_INPUT;
    invocation_free(&invocation);
    free(paths);
    run_recordings_free(&recordings);
    return status;
}

static int watch(const struct attach_result *attached, const struct family *earlier,
                 const struct fetch *fetch, struct run *run, double seconds,
                 const sigset_t *interruptions, struct error *error)
{
    struct family family = {0};
    struct attach_result result;
    tell("Detaching in %s, or on Ctrl-C.", format_duration(seconds).text);
    wait_for(seconds, interruptions, &family, attached->pid);
    settle_garbage(run, fetch, interruptions);
    bool is_detached = detach_process(attached->pid, attached->family, &result, error);
    bool is_stuck = !is_detached && is_running(attached->pid) && !result.is_gone;
    size_t children = family_detach(&family, attached);
    array_free(&family.members);
    if (is_stuck)
        print_warning(error->message, error->hint);
    else if (is_detached && result.was_attached)
        report_end(attached, children);
    else
        report_early_end(attached, &result);
    *error = (struct error){0};
    if (!is_stuck)
        fetch_move_all(fetch);
    sigprocmask(SIG_UNBLOCK, interruptions, NULL);
    run->end = wall_seconds();
    int status = print_verdict(run, fetch, error);
    fflush(stdout);
    mention_children(earlier);
    if (is_stuck) {
        error_set(error, "%s could not be detached, and is still being recorded", attached->name);
        error_hint(error, "To try again: heapprof detach %d", attached->pid);
        return STATUS_BAD_INPUT;
    }
    if (is_running(attached->pid))
        offer_for_process(attached->pid, false);
    return status;
}

int attach_main(const struct invocation *invocation, struct error *error)
{
    pid_t pid;
    double seconds = NAN;
    if (!take_pid(invocation, &pid, error) ||
        !option_duration(invocation, "for", &seconds, error) ||
        !set_interval(option_value(invocation, "interval"), error))
        return STATUS_BAD_INPUT;
    sigset_t interruptions;
    sigemptyset(&interruptions);
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    for (size_t i = 0; !isnan(seconds) && i < COUNT_OF(signals); i++)
        sigaddset(&interruptions, signals[i]);
    sigprocmask(SIG_BLOCK, &interruptions, NULL);

    char *library = find_profiler_library(error);
    char *folder = library ? prepare_folder(invocation, pid, error) : NULL;
    struct run run = {folder, (pid_t)innermost_pid(pid), .start = wall_seconds()};
    struct family earlier = {0};
    family_update(&earlier, pid);
    struct attach_result attached;
    int status = STATUS_BAD_INPUT;
    if (folder && attach_process(pid, library, folder, &attached, error)) {
        struct fetch fetch = fetch_open(&attached);
        fetch_link(&fetch, &attached);
        report_start(&attached, &fetch);
        warn_of_allocator(&attached);
        mention_children(&earlier);
        if (isnan(seconds))
            offer_for_process(attached.pid, true);
        status = isnan(seconds)
                     ? STATUS_DONE
                     : watch(&attached, &earlier, &fetch, &run, seconds, &interruptions, error);
        fetch_close(&fetch);
    }
    array_free(&earlier.members);
    free(folder);
    free(library);
    return status;
}

int detach_main(const struct invocation *invocation, struct error *error)
{
    static const struct next_step steps[] = {{"explain", NULL, NULL},
                                             {"report", "-o report.html", NULL}};
    pid_t pid;
    struct attach_result result;
    if (!take_pid(invocation, &pid, error) || !detach_process(pid, 0, &result, error))
        return STATUS_BAD_INPUT;
    struct family family = {0};
    size_t children = family_detach(&family, &result);
    array_free(&family.members);
    if (!result.was_attached && children == 0) {
        error_set(error, "%s is not attached to", result.name);
        error_hint(error, "Only a recording that 'heapprof attach' started can be ended.");
        return STATUS_BAD_INPUT;
    }
    report_end(&result, children);
    struct fetch fetch = fetch_open(&result);
    if (fetch_is_linked(&fetch, &result))
        fetch_move_all(&fetch);
    char *quoted = shell_quoted(fetch.recording);
    if (access(fetch.recording, R_OK) == 0)
        print_next_steps(quoted, steps, COUNT_OF(steps));
    free(quoted);
    fetch_close(&fetch);
    return STATUS_DONE;
}
