/* Keeps the host's signal handlers from running in the middle of the library's work. A handler may
 * leave by siglongjmp, fork, or park its thread for a garbage collector, and what it allocates and
 * frees must be seen.
 *
 * Blocking signals would cost two system calls a sample. Instead the kernel is given a function of
 * ours in each handler's place. That jumps to the handler, unless the thread holds signals: it then
 * sends the signal again, blocked until the hold ends. Faults cannot wait, and are left alone. */
#ifndef PRELOAD_SIGNALS_H
#define PRELOAD_SIGNALS_H

#include "preload/host/thread.h"

#include <signal.h>

/* sigaction, for the host. It reports the host's own handlers and flags. */
int signals_set_action(int number, const struct sigaction *action, struct sigaction *previous);

/* The same for signal and its variants. */
sighandler_t signals_set_handler(sighandler_t (*set)(int, sighandler_t), int number,
                                 sighandler_t handler);

/* For the handlers that a process has when it is attached to, and when it is detached. */
void signals_adopt_handlers(void);
void signals_return_handlers(void);

/* Whether the library may put actions of its own in place. */
bool signals_may_be_changed(void);

void signals_deliver_deferred(void);

/* Holds nest. None may span a wait for one of the host's locks: its owner may be parked until this
 * thread has taken a signal. */
static inline void signals_hold(void)
{
    this_thread.signal_holds++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Handlers may run inside this call, and never return. */
static inline void signals_release(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.signal_holds--;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(this_thread.deferred_signals) && this_thread.signal_holds == 0)
        signals_deliver_deferred();
}

#endif
