/* Drives the table, the mappings and the recorder from several threads, for ThreadSanitizer. It is
 * linked with the library's insides, and hands them addresses that it makes up. */
#define sys_call real_sys_call
#include "preload/base/sys.c" /* NOLINT(bugprone-suspicious-include) */
#undef sys_call

#include "preload/stack/unwind.h"
#include "preload/track/blocks.h"
#include "preload/track/mappings.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/sampler.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { THREADS = 6, ROUNDS = 12000, SLOTS = 4096, SIZE = 48 };

static void *slots[SLOTS];

long sys_call(long number, long a, long b, long c, long d, long e, long f);

/* The sanitizer must see pages come and go, or it takes their reuse for a race. */
long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_mmap)
        return (long)mmap((void *)a, b, (int)c, (int)d, (int)e, f);
    return number == SYS_munmap ? munmap((void *)a, b) : real_sys_call(number, a, b, c, d, e, f);
}

static void now_and_then(uintptr_t address)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        abort();
    mappings_add(address << 12, (address + 3) << 12, true, false);
    mappings_remove((address + 1) << 12, (address + 2) << 12);
    profiler_leave(&visit);
    monitor_record(AT_OTHER_CALL);
}

/* The others learn of the first thread's modules from its recipes, and by nothing else. */
static NOINLINE void unwind_in_turn(uintptr_t number)
{
    static struct stack stacks[THREADS];
    static uintptr_t turn;
    while (LOAD_RELAXED(turn) != number)
        sched_yield();
    unwind(&stacks[number]);
    ADD_RELAXED(turn, 1);
    while (LOAD_RELAXED(turn) != THREADS)
        sched_yield();
}

static void *trade(void *number)
{
    unsigned seed = (uintptr_t)number;
    unwind_in_turn((uintptr_t)number);
    for (uintptr_t round = 1; round <= ROUNDS; round++) {
        void *block = (void *)((round * THREADS + (uintptr_t)number) * SIZE);
        if (sampler_due(SIZE))
            block_allocated(block, SIZE);
        block = __atomic_exchange_n(&slots[rand_r(&seed) % SLOTS], block, __ATOMIC_ACQ_REL);
        if (live_may_hold(block))
            block_freed(block);
        if (round % 500 == 0)
            now_and_then((uintptr_t)block);
    }
    return NULL;
}

int main(void)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return 1;
    profiler_leave(&visit);

    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, trade, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SLOTS; i++)
        block_freed(slots[i]);
    return 0;
}
