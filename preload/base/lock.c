#include "preload/base/lock.h"

#include "preload/base/sys.h"

#include <limits.h>

/* Many short naps, so that a stop of the whole process counts as only one of them. */
enum { SPINS = 100, NAP_NS = 100 * 1000 * 1000, NAPS_BEFORE_GIVING_UP = 20 };

static bool refused;

static bool change(struct lock *lock, int from, int to)
{
    return __atomic_compare_exchange_n(&lock->state, &from, to, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static void relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

NOINLINE bool lock_wait(struct lock *lock)
{
    for (int spin = 0; spin < SPINS; spin++) {
        if (LOAD_RELAXED(lock->state) == LOCK_FREE && change(lock, LOCK_FREE, LOCK_HELD))
            return true;
        relax();
    }
    for (int naps = 0; LOAD_RELAXED(lock->state) != LOCK_ABANDONED;) {
        if (change(lock, LOCK_FREE, LOCK_AWAITED))
            return true;
        change(lock, LOCK_HELD, LOCK_AWAITED);
        struct timespec nap = {0, NAP_NS};
        long result = SYS(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_AWAITED, &nap);
        naps = result == 0 || result == -EAGAIN ? 0 : naps + (result == -ETIMEDOUT);
        if (naps >= NAPS_BEFORE_GIVING_UP)
            change(lock, LOCK_AWAITED, LOCK_ABANDONED);
    }
    STORE_RELAXED(refused, true);
    return false;
}

NOINLINE void lock_wake(struct lock *lock, int state)
{
    SYS(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, state == LOCK_ABANDONED ? INT_MAX : 1);
}

bool lock_has_refused(void)
{
    return LOAD_RELAXED(refused);
}

void lock_forget_refusals(void)
{
    STORE_RELAXED(refused, false);
}
