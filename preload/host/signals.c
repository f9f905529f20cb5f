#include "preload/host/signals.h"

#include "preload/base/sys.h"
#include "preload/host/bus_errors.h"
#include "preload/host/failure.h"
#include "preload/host/image.h"
#include "preload/host/lineage.h"
#include "preload/host/next.h"

#include <string.h>
#include <ucontext.h>

typedef void handler_function(int number, siginfo_t *details, void *context);

/* What the host asked for, while the kernel has `intercept` instead. */
struct handler {
    handler_function *function; /* or one that takes the number alone, which is called alike */
    bool wants_details;
};

struct kernel_action {
    handler_function *function;
    unsigned long flags;
    void *restorer;
    uint64_t mask;
};

static struct handler handlers[NSIG];

static void intercept(int number, siginfo_t *details, void *context);

/* The kernel resets a one-shot handler as it delivers the signal, and this delivery is undone. */
static void rearm(int number)
{
    struct kernel_action action = {0};
    if (SYS(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask) != 0 ||
        !(action.flags & SA_RESETHAND) || action.function)
        return;
    action.function = intercept;
    SYS(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
}

static COLD bool defer(int number, siginfo_t *details, ucontext_t *context)
{
    /* It is back early only under an emulator that ignores changes to the context. */
    uint64_t bit = signal_bit(number), mask;
    if ((this_thread.deferred_signals & bit) || sys_is_forbidden(SYS_rt_sigreturn) ||
        sys_is_forbidden(SYS_rt_sigaction) || sys_is_forbidden(SYS_gettid) ||
        !sys_mask_signals(SIG_BLOCK, bit, &mask))
        return false;
    if (SYS(SYS_rt_tgsigqueueinfo, sys_pid(), SYS(SYS_gettid), number, details) != 0) {
        sys_mask_signals(SIG_SETMASK, mask, NULL);
        return false;
    }
    rearm(number);
    *(uint64_t *)&context->uc_sigmask |= bit;
    __atomic_or_fetch(&this_thread.deferred_signals, bit, __ATOMIC_RELAXED);
    return true;
}

static void intercept(int number, siginfo_t *details, void *context)
{
    if (unlikely(this_thread.signal_holds)) {
        if (defer(number, details, context))
            return;
    } else if (unlikely(this_thread.deferred_signals)) {
        /* This one came just as a hold ended, and its handler may never return there. */
        uint64_t deferred = this_thread.deferred_signals;
        *(uint64_t *)&((ucontext_t *)context)->uc_sigmask &= ~deferred;
        this_thread.deferred_signals = 0;
    }
    /* Between a countdown's end and the next draw it lies below zero, and would stay there. */
    if (unlikely((int64_t)this_thread.countdown < 0))
        this_thread.countdown = 0;
    LOAD_RELAXED(handlers[number].function)(number, details, context);
}

COLD void signals_deliver_deferred(void)
{
    sys_mask_signals(SIG_UNBLOCK,
                     __atomic_exchange_n(&this_thread.deferred_signals, 0, __ATOMIC_RELAXED), NULL);
}

static bool can_wait(int number)
{
    uint64_t faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                      signal_bit(SIGILL) | signal_bit(SIGTRAP) | signal_bit(SIGSYS) |
                      signal_bit(SIGABRT);
    return number > 0 && number < NSIG && !(faults & signal_bit(number));
}

/* A library between us and libc keeps handlers of its own that ours could displace. The child of a
 * vfork has its own handlers, but its parent's table. */
bool signals_may_be_changed(void)
{
    return (own_image_came_late() || next.sigaction == image_address_of(next.libc, "sigaction")) &&
           sys_pid() == lineage.pid;
}

static bool is_to_intercept(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN && handler != SIG_ERR && handler != SIG_HOLD &&
           !is_stopped() && signals_may_be_changed();
}

static struct handler handler_of(int number)
{
    return (struct handler){LOAD_RELAXED(handlers[number].function),
                            LOAD_RELAXED(handlers[number].wants_details)};
}

int signals_set_action(int number, const struct sigaction *action, struct sigaction *previous)
{
    resolved_next();
    if (number == SIGBUS) {
        bus_errors_suspend();
        int result = next.sigaction(number, action, previous);
        bus_errors_resume();
        return result;
    }
    if (!can_wait(number))
        return next.sigaction(number, action, previous);
    struct handler before = handler_of(number);
    struct sigaction ours;
    bool intercepts = action && is_to_intercept(action->sa_handler);
    if (intercepts) {
        /* The host has our function only if it asked the kernel directly. */
        if (action->sa_sigaction != intercept) {
            STORE_RELAXED(handlers[number].function, action->sa_sigaction);
            STORE_RELAXED(handlers[number].wants_details, (action->sa_flags & SA_SIGINFO) != 0);
        }
        ours = *action;
        ours.sa_sigaction = intercept;
        ours.sa_flags |= SA_SIGINFO;
    }
    int result = next.sigaction(number, intercepts ? &ours : action, previous);
    if (result != 0 || !previous || !before.function)
        return result;
    bool was_reset = previous->sa_handler == SIG_DFL && (previous->sa_flags & SA_RESETHAND);
    if ((previous->sa_sigaction == intercept || was_reset) && !before.wants_details)
        previous->sa_flags &= ~SA_SIGINFO;
    if (previous->sa_sigaction == intercept)
        previous->sa_sigaction = before.function;
    return result;
}

/* libc chooses the flags, so it goes first. */
sighandler_t signals_set_handler(sighandler_t (*set)(int, sighandler_t), int number,
                                 sighandler_t handler)
{
    if (number == SIGBUS) {
        bus_errors_suspend();
        sighandler_t previous = set(number, handler);
        bus_errors_resume();
        return previous;
    }
    if (!can_wait(number))
        return set(number, handler);
    void *before = handler_of(number).function, *previous = set(number, handler);
    struct sigaction action;
    if (previous != SIG_ERR && is_to_intercept(handler) &&
        next.sigaction(number, NULL, &action) == 0 && action.sa_handler == handler)
        signals_set_action(number, &action, NULL);
    return previous == intercept ? before : previous;
}

static bool exchange_action(int number, const struct kernel_action *new, struct kernel_action *old)
{
    return SYS(SYS_rt_sigaction, number, new, old, sizeof old->mask) == 0;
}

/* Unless another thread has just changed it. */
static void replace_action(int number, struct kernel_action expected, struct kernel_action action)
{
    struct kernel_action found = expected;
    if (exchange_action(number, &action, &found) && memcmp(&found, &expected, sizeof found) != 0)
        exchange_action(number, &found, &action);
}

void signals_adopt_handlers(void)
{
    enum { LIBCS_FIRST = 32, LIBCS_LAST = 33 }; /* for cancelling threads, and for setuid */
    for (int number = 1; number < NSIG; number++) {
        struct kernel_action theirs = {0}, ours;
        if (!can_wait(number) || (number >= LIBCS_FIRST && number <= LIBCS_LAST) ||
            !exchange_action(number, NULL, &theirs) || theirs.function == intercept ||
            !is_to_intercept((sighandler_t)(void *)theirs.function))
            continue;
        STORE_RELAXED(handlers[number].function, theirs.function);
        STORE_RELAXED(handlers[number].wants_details, (theirs.flags & SA_SIGINFO) != 0);
        ours = theirs;
        ours.function = intercept;
        ours.flags |= SA_SIGINFO;
        replace_action(number, theirs, ours);
    }
}

void signals_return_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct kernel_action ours = {0}, theirs;
        struct handler handler = handler_of(number);
        if (!handler.function || !exchange_action(number, NULL, &ours) ||
            ours.function != intercept)
            continue;
        theirs = ours;
        theirs.function = handler.function;
        theirs.flags &= handler.wants_details ? ~0UL : ~(unsigned long)SA_SIGINFO;
        replace_action(number, ours, theirs);
    }
}
