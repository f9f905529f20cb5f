#include "preload/track/monitor.h"

#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/errand.h"
#include "preload/host/thread.h"
#include "preload/record/recorder.h"
#include "preload/track/allocator.h"
#include "preload/track/extents.h"
#include "preload/track/profiler.h"
#include "preload/track/shortage.h"
#include "preload/track/sources.h"

enum { PERIOD_US = 1000 * 1000, FOLLOW_UP_US = 100 * 1000 };
enum { FIRST_GROWTH = 8 << 20, SMALLEST_GROWTH = 16 << 20 };

static struct vitals reported;
static uint64_t due_us, due_above_bytes = FIRST_GROWTH;
static bool reading;

static void gather(struct vitals *vitals, bool is_last)
{
    sources_read(vitals, is_last);
    extents_record();
    vitals_set(vitals, VITAL_PROFILER_MEMORY, pages_in_use());
    allocator_count_arenas(vitals);

    uint64_t present = __atomic_load_n(&reported.present, __ATOMIC_ACQUIRE);
    for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
        if (present >> vital & 1)
            vitals_set(vitals, vital, LOAD_RELAXED(reported.value[vital]));
    }
}

/* Returns false if another thread is at it. */
static bool take_reading(struct vitals *vitals, enum occasion occasion)
{
    /* The last reading is worth a short wait: the other thread's may never be written. */
    enum { NAPS = 200, NAP_NS = 1000 * 1000 };
    for (int naps = 0; __atomic_exchange_n(&reading, true, __ATOMIC_ACQUIRE); naps++) {
        if (naps == NAPS || (occasion != AT_EXIT && occasion != AT_QUICK_EXIT))
            return false;
        sys_nap(NAP_NS);
    }
    uint64_t live = recorder_live_bytes(), grown = live + GREATER(live / 4, SMALLEST_GROWTH);
    /* What has made the heap grow is yet to be written. */
    STORE_RELAXED(due_us, recorder_clock() + (live > due_above_bytes ? FOLLOW_UP_US : PERIOD_US));
    STORE_RELAXED(due_above_bytes, GREATER(due_above_bytes, grown));
    /* A small program may lock all its memory, and has no other use for the reserve. */
    if (live >= FIRST_GROWTH || sys_limit(RLIMIT_AS) != RLIM_INFINITY)
        pages_set_reserve(true);
    gather(vitals, occasion == AT_EXIT || occasion == AT_QUICK_EXIT);
    /* A name can also be written to /proc, unseen. */
    threads_may_be_renamed();
    __atomic_store_n(&reading, false, __ATOMIC_RELEASE);
    return true;
}

NOINLINE void monitor_record(enum occasion occasion)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    shortage_watch_if_limited();
    struct vitals vitals = {0};
    bool is_read = !recorder_is_brief() && take_reading(&vitals, occasion);
    if (is_read && occasion < AT_QUICK_EXIT &&
        allocator_may_be_asked(&vitals, occasion == AT_EXIT)) {
        /* Another thread may be parked with one of its locks until this one has taken a signal. */
        bool may_wait = host_may_have_other_threads();
        if (may_wait)
            profiler_leave(&visit);
        allocator_measure(&vitals);
        errno = visit.saved_errno;
        if (may_wait && !profiler_enter(&visit))
            return;
    }
    if (is_read)
        recorder_vitals(&vitals);
    else if (LOAD_RELAXED(due_us) == 0)
        STORE_RELAXED(due_us, PERIOD_US);
    profiler_leave(&visit);
}

void monitor_poll(uint64_t now)
{
    if (unlikely(now >= LOAD_RELAXED(due_us) ||
                 recorder_live_bytes() > LOAD_RELAXED(due_above_bytes)))
        monitor_record(AT_SAMPLE);
}

void monitor_report(enum vital vital, uint64_t value)
{
    STORE_RELAXED(reported.value[vital], value);
    __atomic_or_fetch(&reported.present, 1ULL << vital, __ATOMIC_RELEASE);
}

void monitor_forget(void)
{
    sources_forget();
    monitor_start_again();
}

void monitor_start_again(void)
{
    reported.present = due_us = 0;
    due_above_bytes = FIRST_GROWTH;
    reading = false;
}
