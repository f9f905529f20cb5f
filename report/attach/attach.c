#include "report/attach/attach.h"

#include "report/attach/loading.h"
#include "report/attach/moment.h"
#include "report/attach/patching.h"
#include "report/attach/request.h"
#include "report/attach/seccomp.h"
#include "report/base/terminal.h"
#include "report/input/running.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { QUIET_ATTEMPTS = 2000, QUIET_NAP_US = 1000, URGENT = -20 };

struct job {
    bool (*work)(struct job *job);
    pid_t pid;
    const char *library, *folder;
    uint64_t family;

    struct host host;
    struct threads threads;
    struct borrowing borrowing;
    struct library_entries entries;
    struct attachment attachment; /* a copy, or zeros */
    uint64_t attachment_at;
    double stopped_at;

    bool is_done;
    struct attach_result result;
    struct error error;
};

/* The process could have written anything there. */
static bool read_attachment(struct job *job)
{
    const struct host *host = &job->host;
    struct attachment *copy = &job->attachment;
    if (!job->entries.pointer)
        return true;
    if (!host_read(host, job->entries.pointer, &job->attachment_at, sizeof job->attachment_at))
        return host_is_gone(host, &job->error);
    if (!job->attachment_at)
        return true;
    if (!host_read(host, job->attachment_at, copy, offsetof(struct attachment, request)) ||
        copy->size != sizeof *copy || copy->hook_count > HOOK_LIMIT) {
        job->attachment_at = 0;
        return fail_with_hint(&job->error, "Use the heapprof that attached to it before.",
                              "%s has another version of the library in it", host->name);
    }
    copy->path[PATH_MAX - 1] = copy->destination[PATH_MAX - 1] = '\0';
    return true;
}

static bool write_field(struct job *job, const void *field, size_t size)
{
    uint64_t offset = (const char *)field - (const char *)&job->attachment;
    return host_write(&job->host, job->attachment_at + offset, field, size) ||
           host_is_gone(&job->host, &job->error);
}

static bool open_host(struct job *job)
{
    struct host *host = &job->host;
    job->threads.host = host;
    if (!host_open(host, job->pid, &job->error))
        return false;
    job->result.pid = host->pid;
    memcpy(job->result.name, host->name, sizeof host->name);
    if (host->library)
        job->entries = (struct library_entries){function_address(host->library, ATTACH_FUNCTION),
                                                host->library->attachment_pointer};
    return read_attachment(job);
}

static bool prepare_to_stop(struct job *job, uint64_t forbidden_calls[CALL_WORDS])
{
    job->threads.waits = find_timed_waits(&job->host);
    return check_seccomp(&job->threads, forbidden_calls, &job->error);
}

static bool take_step(struct job *job, enum attach_step step, bool *succeeded)
{
    uint64_t result = 0;
    bool ok = borrowed_call(&job->borrowing, job->entries.function, ARGUMENTS(step), &result,
                            &job->error);
    *succeeded = (uint8_t)result;
    return ok && read_attachment(job);
}

/* The other threads stop too, so that none forks in the middle of dlopen, or finds a descriptor's
 * number taken. */
static bool borrow_thread(struct job *job)
{
    pid_t id = stop_safe_thread(&job->threads, &job->attachment, &job->stopped_at, &job->error);
    return id && threads_stop_all(&job->threads, &job->error) &&
           borrow(&job->borrowing, &job->threads, id, job->attachment.stack, &job->error);
}

/* The stack stays for as long as there is something to detach, since a process that leaks may have
 * no room for another by then. Its address is noted only while it is sure to stay. */
static void settle_stack(struct job *job)
{
    struct attachment *attachment = &job->attachment;
    const struct borrowing *borrowing = &job->borrowing;
    if (!borrowing->id || borrowing->is_lost || !job->attachment_at)
        return;
    bool is_needed = attachment->is_started || has_hooks(&job->host, attachment);
    if (is_needed && !borrowed_stack_keep(borrowing, true))
        return;
    attachment->stack = is_needed ? borrowing->scratch : 0;
    if (write_field(job, &attachment->stack, sizeof attachment->stack) && !is_needed)
        borrowed_stack_keep(borrowing, false);
}

static bool has_thread_inside(const struct job *job)
{
    array_each(thread, &job->threads.held) {
        bool is_inside = false;
        if (thread->registers.fs_base &&
            host_read(&job->host, thread->registers.fs_base + job->attachment.is_inside, &is_inside,
                      1) &&
            is_inside)
            return true;
    }
    return false;
}

/* A thread may still be on its way out of the last recording. */
static bool stop_outside_profiler(struct job *job)
{
    for (int attempt = 0; attempt < QUIET_ATTEMPTS; attempt++) {
        if (!threads_stop_all(&job->threads, &job->error))
            return false;
        if (!has_thread_inside(job))
            return true;
        if (!threads_run(&job->threads, &job->error))
            return false;
        usleep(QUIET_NAP_US);
    }
    return fail(&job->error, "%s has a thread that is stuck in its last recording", job->host.name);
}

static bool refuse_preloaded(struct job *job)
{
    char *path = recording_of_process(job->host.pid, &(struct error){0});
    if (path) {
        error_set(&job->error, "%s is already being recorded, to %s", job->host.name, path);
        error_hint(&job->error, "To read that: heapprof explain %d", job->host.pid);
    } else {
        error_set(&job->error, "%s was started with the library, whose recording has stopped",
                  job->host.name);
        error_hint(&job->error, "To see what holds its memory: heapprof holders %d", job->host.pid);
    }
    free(path);
    return false;
}

/* Preloading puts it before libc, and loading it late, after. */
static bool is_preloaded(const struct host *host)
{
    return host->library && host_loaded_before(host, host->library, host->libc);
}

static bool hook_and_start(struct job *job, const struct attach_request *request)
{
    struct attachment *attachment = &job->attachment;
    struct error *error = &job->error;
    bool succeeded;
    if (!job->entries.function && !load_library(&job->borrowing, job->library,
                                                request->forbidden_calls, &job->entries, error))
        return false;
    if (!take_step(job, ATTACH_PREPARE, &succeeded))
        return false;
    if (!succeeded)
        return fail_with_hint(error, ADDRESS_SPACE_HINT,
                              "%s has no memory to spare for a recording%s", job->host.name,
                              job->host.library ? ", or was linked with the library" : "");
    attachment->request = *request;
    snprintf(attachment->destination, sizeof attachment->destination, "%s", job->folder);
    if (!write_field(job, &attachment->request, sizeof attachment->request) ||
        !write_field(job, attachment->destination, sizeof attachment->destination) ||
        (attachment->hook_count == 0 &&
         !build_hooks(&job->borrowing, attachment, job->attachment_at, error)) ||
        !stop_outside_profiler(job) || !install_hooks(&job->threads, attachment, error))
        return false;
    if (!job->threads.is_job_stopped) /* held, they can be told from the library's helpers */
        threads_release(&job->threads);
    if (!take_step(job, ATTACH_START, &succeeded))
        return false;
    if (succeeded)
        return true;
    if (threads_stop_all(&job->threads, error))
        remove_hooks(&job->host, attachment);
    return fail_with_hint(error, "Name a folder that it can write to with -o DIR.",
                          "%s could not start a recording: %s", job->host.name,
                          attachment->failure
                              ? strerror((int)attachment->failure)
                              : "a HEAPPROF_ variable is wrong, as its stderr says");
}

static bool attach(struct job *job)
{
    static struct attach_request request;
    const struct host *host = &job->host;
    if (!open_host(job))
        return false;
    if (job->attachment.is_started) {
        error_set(&job->error, "%s is already attached to, and records to %s", host->name,
                  job->attachment.path);
        error_hint(&job->error, "To end that recording: heapprof detach %d", host->pid);
        return false;
    }
    if (is_preloaded(host))
        return refuse_preloaded(job);
    if ((job->attachment.hook_count == 0 && !check_allocators(host, &job->error)) ||
        !prepare_to_stop(job, request.forbidden_calls))
        return false;
    fill_request(&request, host, job->folder);
    job->result.resident_bytes = request.resident_bytes;
    job->result.has_linked_allocator = request.allocator.name[0];
    return borrow_thread(job) && hook_and_start(job, &request);
}

static bool detach(struct job *job)
{
    const struct attachment *attachment = &job->attachment;
    if (!open_host(job))
        return false;
    job->result.was_attached = (attachment->is_started || has_hooks(&job->host, attachment)) &&
                               (!job->family || job->family == attachment->began_us);
    if (!job->result.was_attached)
        return true;
    uint64_t forbidden[CALL_WORDS] = {0};
    bool succeeded;
    if (!prepare_to_stop(job, forbidden) || !borrow_thread(job) ||
        !take_step(job, ATTACH_STOP, &succeeded) || !threads_stop_all(&job->threads, &job->error))
        return false;
    remove_hooks(&job->host, attachment);
    return true;
}

static _Noreturn void work_alone(struct job *job)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    setpriority(PRIO_PROCESS, 0, URGENT); /* if it may: the process waits for it */
    bool is_done = job->work(job);
    settle_stack(job);
    give_back(&job->borrowing);
    threads_release(&job->threads);
    job->result.pause = job->stopped_at ? monotonic_seconds() - job->stopped_at : 0;
    job->result.family = job->attachment.began_us;
    memcpy(job->result.recording, job->attachment.path, PATH_MAX);
    memcpy(job->result.destination, job->attachment.destination, PATH_MAX);
    job->result.is_gone =
        job->host.libc && !host_read(&job->host, job->host.libc->start, &(char){0}, 1);
    job->is_done = is_done;
    _exit(0);
}

static struct job *new_job(bool (*work)(struct job *), pid_t pid)
{
    struct job *job =
        mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (job == MAP_FAILED)
        out_of_memory();
    job->work = work;
    job->pid = pid;
    return job;
}

static bool finish_job(struct job *job, struct attach_result *result, struct error *error)
{
    signal(SIGCHLD, SIG_DFL);
    pid_t worker = fork();
    if (worker == 0)
        work_alone(job);
    if (worker < 0)
        error_set(&job->error, "cannot start a process: %s", strerror(errno));
    int status = 0;
    while (worker > 0 && waitpid(worker, &status, 0) < 0 && errno == EINTR)
        continue;
    bool is_done = job->is_done;
    if (!is_done && status != 0) {
        error_set(&job->error, "the work on process %d was cut short", job->pid);
        error_hint(&job->error, "The process goes on. To tidy up: heapprof detach %d", job->pid);
    }
    if (!is_done)
        *error = job->error;
    *result = job->result;
    munmap(job, sizeof *job);
    return is_done;
}

bool attach_process(pid_t pid, const char *library, const char *folder,
                    struct attach_result *result, struct error *error)
{
    struct job *job = new_job(attach, pid);
    job->library = library;
    job->folder = folder;
    return finish_job(job, result, error);
}

bool detach_process(pid_t pid, uint64_t family, struct attach_result *result, struct error *error)
{
    struct job *job = new_job(detach, pid);
    job->family = family;
    return finish_job(job, result, error);
}
