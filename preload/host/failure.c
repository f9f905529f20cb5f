#include "preload/host/failure.h"

#include "format/text.h"
#include "preload/base/sys.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { LINE_LIMIT = 640, SUBJECT_LIMIT = 400 };

bool recording_stopped;
static int code;
static struct stat first_stderr;

void failure_start(void)
{
    sys_fstat(STDERR_FILENO, &first_stderr);
}

static bool stderr_is_ready(void)
{
    struct stat now;
    struct pollfd writable = {STDERR_FILENO, POLLOUT, 0};
    struct timespec no_wait = {0};
    return sys_fstat(STDERR_FILENO, &now) && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino && SYS(SYS_ppoll, &writable, 1, &no_wait) == 1;
}

/* A closed pipe, a file at its size limit and a background terminal each answer with a signal. */
static void write_without_signals(const char *line, size_t size)
{
    uint64_t blocked = signal_bit(SIGPIPE) | signal_bit(SIGXFSZ) | signal_bit(SIGTTOU);
    uint64_t previous = 0, pending = 0;
    if (!sys_mask_signals(SIG_BLOCK, blocked, &previous))
        return;
    SYS(SYS_rt_sigpending, &pending, sizeof pending);
    long result = SYS(SYS_write, STDERR_FILENO, line, size);
    if (result == -EPIPE || result == -EFBIG) {
        uint64_t raised = signal_bit(result == -EPIPE ? SIGPIPE : SIGXFSZ) & ~pending;
        struct timespec no_wait = {0};
        SYS(SYS_rt_sigtimedwait, &raised, NULL, &no_wait, sizeof raised);
    }
    sys_mask_signals(SIG_SETMASK, previous, NULL);
}

void say(const char *first, const char *second, const char *third)
{
    char buffer[LINE_LIMIT];
    struct fixed_text line = fixed_text_in(buffer, sizeof buffer);
    append(&line, "heapprof: ");
    append(&line, first);
    if (second)
        append_sized(&line, second, strnlen(second, SUBJECT_LIMIT));
    if (third)
        append(&line, third);
    for (size_t i = 0; i < line.size; i++) {
        if ((unsigned char)buffer[i] < ' ' || buffer[i] == '\x7f')
            buffer[i] = '?';
    }
    buffer[line.size] = '\n';
    if (stderr_is_ready())
        write_without_signals(buffer, line.size + 1);
}

bool stderr_is_terminal(void)
{
    struct winsize size;
    return S_ISCHR(first_stderr.st_mode) && SYS(SYS_ioctl, STDERR_FILENO, TIOCGWINSZ, &size) == 0;
}

COLD bool stop_recording(const char *what, const char *subject, long error)
{
    if (__atomic_exchange_n(&recording_stopped, true, __ATOMIC_RELAXED))
        return false;
    STORE_RELAXED(code, (int)(error < 0 ? -error : error));
    if (!what)
        return false;
    char buffer[128];
    struct fixed_text rest = fixed_text_in(buffer, sizeof buffer);
    const char *reason = error ? strerrordesc_np(failure_code()) : NULL;
    if (reason) {
        append(&rest, ": ");
        append(&rest, reason);
    }
    append(&rest, ". The program runs on, unprofiled.");
    say(what, subject, buffer);
    return false;
}

bool stop_for_lack_of_memory(void)
{
    return stop_recording("cannot go on recording", NULL, ENOMEM);
}

void failure_forget(void)
{
    recording_stopped = false;
    code = 0;
}

int failure_code(void)
{
    return LOAD_RELAXED(code);
}
