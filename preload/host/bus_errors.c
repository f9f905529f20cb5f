#include "preload/host/bus_errors.h"

#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/host/lineage.h"
#include "preload/host/next.h"
#include "preload/host/signals.h"

static struct lock lock;
static struct sigaction hosts_action;
static bus_error_rescue *rescue;
static bool is_installed;
static unsigned suspensions;

static void on_bus_error(int number, siginfo_t *details, void *context)
{
    (void)context;
    bool is_fault = details->si_code > 0 && details->si_code != BUS_MCEERR_AO;
    if (is_fault && rescue(details->si_addr))
        return;
    /* A fault comes again by itself. */
    STORE_RELAXED(is_installed, false);
    next.sigaction(number, &hosts_action, NULL);
    if (!is_fault)
        SYS(SYS_rt_tgsigqueueinfo, sys_pid(), SYS(SYS_gettid), number, details);
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == on_bus_error;
}

/* An ignored signal is inherited over exec, and a caught one is not. */
static void install(void)
{
    struct sigaction found,
        ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    if (suspensions > 0 || sys_is_forbidden(SYS_rt_sigaction) ||
        sys_is_forbidden(SYS_rt_sigreturn) || !signals_may_be_changed() ||
        next.sigaction(SIGBUS, NULL, &found) != 0)
        return;
    if (!is_ours(&found))
        hosts_action = found;
    STORE_RELAXED(is_installed, is_ours(&found) || (found.sa_handler != SIG_IGN &&
                                                    next.sigaction(SIGBUS, &ours, NULL) == 0));
}

bool bus_errors_catch(bus_error_rescue *rescuer)
{
    uint64_t blocked;
    if (!sys_mask_signals(SIG_BLOCK, 0, &blocked) || (blocked & signal_bit(SIGBUS)) ||
        !lock_acquire(&lock))
        return false;
    rescue = rescuer;
    install();
    lock_release(&lock);
    return bus_errors_are_caught();
}

bool bus_errors_are_caught(void)
{
    return LOAD_RELAXED(is_installed);
}

static void change_suspensions(int change)
{
    struct sigaction found;
    signals_hold();
    if (lock_acquire(&lock)) {
        suspensions += change;
        if (bus_errors_are_caught() && next.sigaction(SIGBUS, NULL, &found) == 0 && is_ours(&found))
            next.sigaction(SIGBUS, &hosts_action, NULL);
        STORE_RELAXED(is_installed, bus_errors_are_caught() && sys_pid() != lineage.pid);
        lock_release(&lock);
    }
    signals_release();
}

void bus_errors_suspend(void)
{
    change_suspensions(+1);
}

void bus_errors_resume(void)
{
    change_suspensions(-1);
}

void bus_errors_reset_lock(void)
{
    lock = (struct lock){0};
    suspensions = 0;
}
