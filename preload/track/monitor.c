#include "preload/track/monitor.h"

#include "preload/base/pages.h"
#include "preload/host/lineage.h"
#include "preload/host/thread.h"
#include "preload/record/recorder.h"
#include "preload/track/allocator.h"
#include "preload/track/sources.h"

enum { PERIOD_US = 1000 * 1000, SMALLEST_GROWTH = 16 << 20 };

static struct vitals reported;
static uint64_t due_us, due_above_bytes = SMALLEST_GROWTH;
static bool reading;

static void gather(struct vitals *vitals, enum allocator_state allocator)
{
    *vitals = (struct vitals){0};
    sources_read(vitals);
    if (vitals->value[VITAL_THREADS] > 0)
        vitals_set(vitals, VITAL_THREAD_STACKS,
                   (vitals->value[VITAL_THREADS] - 1) * threads_mean_stack());
    vitals_set(vitals, VITAL_PROFILER_MEMORY, pages_in_use());
    /* Allocators hold all their locks around a fork, and only their handlers release them. */
    if (allocator == ALLOCATOR_IS_IDLE && !this_thread.forking && !lineage.missed_a_fork)
        allocator_measure(vitals);

    uint64_t present = __atomic_load_n(&reported.present, __ATOMIC_ACQUIRE);
    for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
        if (present >> vital & 1)
            vitals_set(vitals, vital, LOAD_RELAXED(reported.value[vital]));
    }
}

NOINLINE void monitor_record(enum allocator_state allocator)
{
    static struct vitals vitals;
    if (!recorder_is_saved() || __atomic_exchange_n(&reading, true, __ATOMIC_ACQUIRE))
        return;
    STORE_RELAXED(due_us, recorder_clock() + PERIOD_US);
    uint64_t live = recorder_live_bytes(), grown = live + GREATER(live / 4, SMALLEST_GROWTH);
    STORE_RELAXED(due_above_bytes, GREATER(due_above_bytes, grown));
    gather(&vitals, allocator);
    recorder_vitals(&vitals);
    /* A name can also be written to /proc, unseen. */
    threads_may_be_renamed();
    __atomic_store_n(&reading, false, __ATOMIC_RELEASE);
}

void monitor_poll(uint64_t now, enum allocator_state allocator)
{
    if (unlikely(now >= LOAD_RELAXED(due_us) ||
                 recorder_live_bytes() > LOAD_RELAXED(due_above_bytes)))
        monitor_record(allocator);
}

void monitor_report(enum vital vital, uint64_t value)
{
    STORE_RELAXED(reported.value[vital], value);
    __atomic_or_fetch(&reported.present, 1ULL << vital, __ATOMIC_RELEASE);
}

void monitor_forget(void)
{
    sources_forget();
    reported.present = due_us = 0;
    due_above_bytes = SMALLEST_GROWTH;
    reading = false;
}
