/* The calls that install a signal handler. See host/signals.h. */
#include "preload/host/signals.h"

#include "preload/host/next.h"

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    return signals_set_action(number, action, previous);
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return signals_set_handler(resolved_next()->signal, number, handler);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return signals_set_handler(resolved_next()->sysv_signal, number, handler);
}

/* What signal() is in a program that is compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
    __attribute__((alias("sysv_signal")));

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) __THROW
    __attribute__((alias("signal")));
EXPORT sighandler_t ssignal(int number, sighandler_t handler) __attribute__((alias("signal")));

EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    return signals_set_handler(resolved_next()->sigset, number, handler);
}
