#include "preload/runtime/v8/heap.h"

#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/record/recorder.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/runtime.h"

#include <pthread.h>
#include <signal.h>

enum {
    MEASURE_PERIOD_US = 100 * 1000,
    LISTEN_PERIOD_NS = 500 * 1000 * 1000,
    RETRY_NS = 1000 * 1000,
    LISTENER_STACK = 256 * 1024,
    CRITICAL_PRESSURE = 2,
    SETTLED_BYTES = 4 << 20, /* a heap that has gained no more has little that is unjudged */
};

static struct heap_watch *heaps;
static struct lock lock;

/* V8 tells only the sum of the old generation's limit and three semi-spaces. Its Heap, which lies
 * inside the isolate, has the size of a semi-space, a power of two, and further on that limit. */
static size_t find_old_limit(struct reader *reader, struct v8_isolate *isolate, size_t sum)
{
    enum { ISOLATE_SIZE = 128 * 1024, SEMI_SPACES = 3, SMALLEST_SEMI_SPACE = 256 * 1024 };
    uintptr_t end = (uintptr_t)isolate + ISOLATE_SIZE;
    size_t tried = 0;
    for (uintptr_t at = (uintptr_t)isolate; at < end; at += WORD_SIZE) {
        size_t semi_space = read_word(reader, at);
        if (semi_space < SMALLEST_SEMI_SPACE || (semi_space & (semi_space - 1)) != 0 ||
            semi_space >= sum / SEMI_SPACES || (tried & semi_space))
            continue;
        tried |= semi_space;
        for (uintptr_t later = at + WORD_SIZE; later < end; later += WORD_SIZE) {
            if (read_word(reader, later) == sum - SEMI_SPACES * semi_space)
                return sum - SEMI_SPACES * semi_space;
        }
    }
    return sum;
}

/* When a worker's heap is full, Node gives it a little more room, in which to stop. */
static void notice_raised_limit(struct heap_watch *heap, size_t limit)
{
    struct visit visit;
    if (heap->is_main || heap->has_run_short || limit <= heap->first_limit ||
        !profiler_enter(&visit))
        return;
    heap->has_run_short = true;
    recorder_shortage(NULL, (struct shortage_record){.kind = SHORTAGE_WORKER_HEAP,
                                                     .limit = heap->old_limit,
                                                     .used = heap->used});
    profiler_leave(&visit);
}

static size_t measure(struct heap_watch *heap)
{
    struct v8_heap_statistics statistics = {0};
    v8.heap_statistics(heap->isolate, &statistics);
    STORE_RELAXED(heap->used, statistics.used);
    heap->measure_at = recorder_clock() + MEASURE_PERIOD_US;
    if (heap->is_main) {
        monitor_report(VITAL_RUNTIME_HEAP_USED, statistics.used);
        monitor_report(VITAL_RUNTIME_HEAP_COMMITTED, statistics.total);
    }
    return statistics.limit;
}

/* The recording has one time for all isolates: that of the furthest behind among the busy ones. */
static void report_collections(void)
{
    uint64_t behind = UINT64_MAX, ahead = 0;
    if (!lock_acquire(&lock))
        return;
    for (const struct heap_watch *heap = heaps; heap; heap = heap->next) {
        uint64_t time = LOAD_RELAXED(heap->collected_at);
        ahead = GREATER(ahead, time);
        if (LOAD_RELAXED(heap->used) > LOAD_RELAXED(heap->kept) + SETTLED_BYTES)
            behind = LESSER(behind, time);
    }
    monitor_report(VITAL_COLLECTED_AT, LESSER(behind, ahead));
    lock_release(&lock);
}

void heap_watch_collected(struct heap_watch *heap, bool is_full)
{
    uint64_t now = recorder_clock();
    if (!is_full && now < heap->measure_at)
        return;
    bool was_quiet = now > heap->collected_at + MEASURE_PERIOD_US;
    notice_raised_limit(heap, measure(heap));
    if (is_full) {
        STORE_RELAXED(heap->kept, heap->used);
        STORE_RELAXED(heap->collected_at, now);
        STORE_RELAXED(heap->is_asked, false);
    }
    if (is_full && heap->is_main)
        monitor_report(VITAL_RUNTIME_HEAP_KEPT, heap->used);
    report_collections();
    /* An idle program would take no other reading. */
    if (is_full && was_quiet)
        monitor_record(AT_OTHER_CALL);
}

/* Under pressure V8 collects all that it can, at an interrupt or else in the event loop. Returns
 * whether every isolate has done so since it was last asked. */
static bool collect_all(bool asks_anew)
{
    if (!lock_acquire(&lock))
        return false;
    bool are_done = true;
    for (struct heap_watch *heap = heaps; heap; heap = heap->next) {
        if (asks_anew) {
            STORE_RELAXED(heap->is_asked, true);
            v8.notify_pressure(heap->isolate, CRITICAL_PRESSURE);
        }
        are_done &= !LOAD_RELAXED(heap->is_asked);
    }
    lock_release(&lock);
    return are_done;
}

/* An idle event loop calls nothing of ours, so a thread looks out for the command's request. */
static void *listen_for_requests(void *unused)
{
    pthread_setname_np(pthread_self(), "heapprof");
    unsigned recording = recording_number();
    uint64_t heard = 0, answered = 0;
    for (struct visit visit; recording_number() == recording && profiler_enter(&visit);) {
        uint64_t asked = GREATER(heard, recorder_collections_asked());
        bool is_done = asked > answered && collect_all(asked > heard);
        heard = asked;
        profiler_leave(&visit);
        if (is_done) {
            monitor_report(VITAL_COLLECTIONS_ANSWERED, answered = asked);
            monitor_record(AT_OTHER_CALL);
        }
        sys_nap(LISTEN_PERIOD_NS);
    }
    return unused;
}

static void start_listener(void)
{
    struct visit visit;
    if (!v8.notify_pressure || !profiler_enter(&visit))
        return;
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    memset(&all, 0xff, sizeof all); /* sanitizers intercept sigfillset */
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, LISTENER_STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_create(&thread, &attributes, listen_for_requests, NULL);
    pthread_attr_destroy(&attributes);
    profiler_leave(&visit);
}

void heap_watch_start(struct heap_watch *heap, struct v8_isolate *isolate, struct reader *reader)
{
    *heap = (struct heap_watch){.isolate = isolate, .is_main = SYS(SYS_gettid) == sys_pid()};
    heap->first_limit = measure(heap);
    heap->old_limit = find_old_limit(reader, isolate, heap->first_limit);
    heap->kept = heap->used;
    if (lock_acquire(&lock)) {
        heap->next = heaps;
        heaps = heap;
        lock_release(&lock);
    }
    report_collections();
    if (heap->is_main) {
        monitor_report(VITAL_RUNTIME_HEAP_LIMIT, heap->old_limit);
        start_listener();
    }
}

void heap_watch_measure(struct heap_watch *heap)
{
    notice_raised_limit(heap, measure(heap));
}

void heap_watch_end(struct heap_watch *heap)
{
    /* The listener must not find an isolate that is gone. */
    while (!lock_acquire(&lock))
        sys_nap(RETRY_NS);
    for (struct heap_watch **link = &heaps; *link; link = &(*link)->next) {
        if (*link == heap) {
            *link = heap->next;
            break;
        }
    }
    lock_release(&lock);
}

struct shortage_record heap_watch_shortage(const struct heap_watch *heap, const char *location)
{
    /* "invalid array length", "invalid table size", "invalid string length" */
    if (location && strstr(location, "invalid "))
        return (struct shortage_record){.kind = SHORTAGE_JS_OBJECT};
    return (struct shortage_record){
        .kind = heap->is_main ? SHORTAGE_JS_HEAP : SHORTAGE_WORKER_HEAP,
        .limit = heap->old_limit,
        .used = heap->used,
    };
}
