/* A mutex that cannot hang the host. All zeros is an unlocked one.
 *
 * A holder can be stopped for good, by a debugger or by a signal handler that was installed behind
 * libc's back. So waiting ends after two seconds, and from then until the holder comes back,
 * everyone is refused at once. */
#ifndef PRELOAD_LOCK_H
#define PRELOAD_LOCK_H

#include "preload/base/compiler.h"

#include <stdbool.h>

enum lock_state { LOCK_FREE, LOCK_HELD, LOCK_AWAITED, LOCK_ABANDONED };

struct lock {
    int state;
};

bool lock_wait(struct lock *lock);
void lock_wake(struct lock *lock, int state);

/* Whether any caller has been refused since that was last forgotten. */
bool lock_has_refused(void);
void lock_forget_refusals(void);

/* Returns false, without the lock, if it has a holder. */
static inline __attribute__((warn_unused_result)) bool lock_try(struct lock *lock)
{
    int expected = LOCK_FREE;
    return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

/* Returns false, without the lock, if its holder is stuck. */
static inline __attribute__((warn_unused_result)) bool lock_acquire(struct lock *lock)
{
    return likely(lock_try(lock)) || lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    int state = __atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE);
    if (unlikely(state != LOCK_HELD))
        lock_wake(lock, state);
}

#endif
