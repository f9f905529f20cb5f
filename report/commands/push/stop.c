#include "report/commands/push/stop.h"

#include "report/base/memory.h"
#include "report/base/terminal.h"

#include <math.h>
#include <signal.h>
#include <sys/select.h>

static const double LAST_ROUND_SECONDS = 5;
static const double LONGEST_SLEEP_SECONDS = 3600; /* so that any --every fits a timespec */

static sigset_t caught;
static volatile sig_atomic_t asked;
static double deadline = INFINITY; /* of the last round, once that has begun */

static void note_signal(int number)
{
    (void)number;
    asked = true;
}

void stop_catch_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction old;
        sigaction(signals[i], NULL, &old);
        if (old.sa_handler == SIG_IGN)
            continue;
        sigaction(signals[i], &action, NULL);
        sigaddset(&caught, signals[i]);
    }
    sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

bool stop_is_pending(void)
{
    return asked && deadline == INFINITY;
}

void stop_begin_last_round(void)
{
    deadline = monotonic_seconds() + LAST_ROUND_SECONDS;
}

bool stop_cancels_round(void)
{
    return stop_is_pending() || monotonic_seconds() > deadline;
}

void stop_sleep_until(double time)
{
    /* Blocked outside pselect(), so that none slips in between the test and the sleep. */
    sigset_t usual;
    sigprocmask(SIG_BLOCK, &caught, &usual);
    while (!asked) {
        double left = fmin(time - monotonic_seconds(), LONGEST_SLEEP_SECONDS);
        if (left <= 0)
            break;
        pselect(0, NULL, NULL, NULL, &(struct timespec){left, fmod(left, 1) * 1e9}, &usual);
    }
    sigprocmask(SIG_SETMASK, &usual, NULL);
}
