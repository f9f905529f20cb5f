#include "report/base/progress.h"

#include "report/base/terminal.h"
#include "report/base/units.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { PERIOD_NS = 100 * 1000 * 1000, SECOND_NS = 1000 * 1000 * 1000, LINE_SIZE = 128 };

/* In seconds. Phases that follow each other within the gap are one piece of work. */
static const double DELAY = 0.5, LONGEST_GAP = 2;

/* The lock of stderr guards these, and what they point to. A child of fork() gets that unlocked. */
static const struct phase *shown;
static bool is_visible;

static double started, last_ended;
static bool is_disabled;
static pthread_t painter;
static sem_t finished;
static _Thread_local struct phase *innermost;

static void erase(void)
{
    if (is_visible) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    is_visible = false;
}

static size_t describe(char *text, size_t size, const struct phase *phase)
{
    size_t done = phase->done, total = phase->total;
    if (total > 0)
        snprintf(text, size, "%s: %.0f%%", phase->what, 100.0 * (double)done / (double)total);
    else if (done > 0)
        snprintf(text, size, "%s: %s", phase->what, format_count((double)done).text);
    else
        snprintf(text, size, "%s", phase->what);
    return strlen(text);
}

/* The outermost phase that can say how far it is, and then the innermost. */
static void draw(double seconds)
{
    const struct phase *measured = shown;
    for (const struct phase *phase = shown; phase; phase = phase->outer)
        measured = phase->total > 0 ? phase : measured;
    char line[2 * LINE_SIZE];
    size_t size = describe(line, LINE_SIZE / 2, measured);
    if (strcmp(measured->what, shown->what) != 0) {
        size += snprintf(line + size, LINE_SIZE, ". ");
        size += describe(line + size, LINE_SIZE / 2, shown);
    }
    snprintf(line + size, LINE_SIZE / 2, " (%.0f s)", seconds);
    fprintf(stderr, "\r%.*s\033[K", (int)terminal_width(stderr, LINE_SIZE) - 1, line);
    fflush(stderr);
    is_visible = true;
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void *paint(void *unused)
{
    for (;;) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        due.tv_sec += (due.tv_nsec + PERIOD_NS) / SECOND_NS;
        due.tv_nsec = (due.tv_nsec + PERIOD_NS) % SECOND_NS;
        if (sem_timedwait(&finished, &due) == 0)
            return unused;
        double seconds = monotonic_seconds() - started;
        flockfile(stderr);
        if (shown && seconds >= DELAY && !is_in_background())
            draw(seconds);
        funlockfile(stderr);
    }
}

/* The painter blocks every signal, so that those which a command waits for still reach it. */
static bool start_painter(void)
{
    if (is_disabled || !supports_ansi(stderr) || gettid() != getpid())
        return false;
    if (started == 0 || monotonic_seconds() - last_ended > LONGEST_GAP)
        started = monotonic_seconds();
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&finished, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(&painter, NULL, paint, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

static void show(struct phase *phase)
{
    flockfile(stderr);
    shown = innermost = phase;
    if (!phase)
        erase();
    funlockfile(stderr);
}

const char *writing_to(FILE *stream)
{
    struct stat status;
    return fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode) ? "Writing" : NULL;
}

void phase_begin(struct phase *phase, const char *what)
{
    *phase =
        (struct phase){what && (innermost || start_painter()) ? what : NULL, .outer = innermost};
    if (phase->what)
        show(phase);
}

void phase_end(struct phase *phase)
{
    if (!phase->what)
        return;
    show(phase->outer);
    if (phase->outer)
        return;
    sem_post(&finished);
    pthread_join(painter, NULL);
    last_ended = monotonic_seconds();
}

void progress_at(size_t done, size_t total)
{
    if (innermost) {
        atomic_store_explicit(&innermost->done, done, memory_order_relaxed);
        atomic_store_explicit(&innermost->total, total, memory_order_relaxed);
    }
}

void progress_pause(void)
{
    flockfile(stderr);
    erase();
}

void progress_resume(void)
{
    funlockfile(stderr);
}

void progress_disable(void)
{
    is_disabled = true;
}
