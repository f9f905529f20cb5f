/* The library's recorder, with a stopwatch on the lock that all threads share. At exit it prints
 * how often the lock was taken, and for how many nanoseconds it was held: in all, and at the most.
 * The stopwatch's own time is taken off. */
#include "preload/base/lock.h"

#include <stdint.h>
#include <stdio.h>
#include <time.h>

static struct {
    uint64_t since, holds, total, longest;
} watch;

static uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* The journal is handed the recorder's lock, so it is built with these too. */
static bool timed_acquire(struct lock *lock)
{
    if (!lock_acquire(lock))
        return false;
    watch.since = nanoseconds();
    return true;
}

static void timed_release(struct lock *lock)
{
    uint64_t held = nanoseconds() - watch.since;
    watch.holds++;
    watch.total += held;
    watch.longest = GREATER(watch.longest, held);
    lock_release(lock);
}

#define lock_acquire timed_acquire
#define lock_release timed_release
#include "preload/record/journal.c"  // NOLINT(bugprone-suspicious-include)
#include "preload/record/recorder.c" // NOLINT(bugprone-suspicious-include)

__attribute__((destructor)) static void print_figures(void)
{
    enum { TRIALS = 10000 };
    uint64_t start = nanoseconds();
    for (int i = 1; i < TRIALS; i++)
        nanoseconds();
    uint64_t reading = (nanoseconds() - start) / TRIALS;
    fprintf(stderr, "%lu %lu %lu\n", watch.holds, watch.total - watch.holds * reading,
            watch.longest);
}
