/* Node runs each isolate on one thread for life, so every callback here comes on that thread. */
#include "preload/runtime/v8/isolate.h"

#include "preload/base/hash.h"
#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/settings.h"
#include "preload/runtime/v8/draws.h"
#include "preload/runtime/v8/frame_chain.h"
#include "preload/runtime/v8/frames.h"
#include "preload/runtime/v8/heap.h"
#include "preload/runtime/v8/newest.h"
#include "preload/runtime/v8/observer.h"
#include "preload/runtime/v8/thread_pool.h"
#include "preload/track/capture.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/sampler.h"

enum {
    FIRST_INTERVAL = 16 * 1024,
    SAMPLES_PER_INTERVAL = 256, /* then it doubles */
    NEVER = INT32_MAX,          /* the longest step that V8 takes */
    COLLECTIONS = V8_SCAVENGE | V8_MINOR_COLLECTION | V8_FULL_COLLECTION,
};

struct isolate {
    struct v8_isolate *v8;
    struct observers observers;
    struct observer *observer; /* the one in use; the earlier ones are silent */
    unsigned samples;          /* that it has given */
    struct draws draws;
    struct frame_chain chain;
    struct namer namer;
    struct survivors survivors;
    struct newest newest;
    struct heap_watch heap;
    uint64_t collection_start;
    bool is_collecting;
    struct isolate *next_spare;
};

/* With what it belongs to, which is kept here because its memory is gone in a forked child. */
static __thread struct isolate *this_isolate;
static __thread unsigned its_recording;
static __thread int its_process;
static __thread bool has_callbacks; /* which outlast a recording */

void (*on_unmet_isolate)(const struct stack *stack);

/* Those of workers that have ended, since the room of their small tables cannot be given back. */
static struct isolate *spares;
static struct lock spares_lock;

static uint64_t collection_time, collection_count;

static struct isolate *current(void)
{
    return its_recording == recording_number() ? this_isolate : NULL;
}

/* Also one whose recording has been detached. */
static struct isolate *current_or_left(void)
{
    return current() || (this_isolate && its_process == sys_pid()) ? this_isolate : NULL;
}

/* NULL if it has not entered. Only inside is it sure that no other recording can begin. */
static struct isolate *enter(struct visit *visit)
{
    if (!current() || !profiler_enter(visit))
        return NULL;
    struct isolate *isolate = current();
    if (!isolate)
        profiler_leave(visit);
    return isolate;
}

static struct isolate *isolate_new(void)
{
    struct isolate *spare = NULL;
    if (lock_acquire(&spares_lock)) {
        if ((spare = spares))
            spares = spare->next_spare;
        lock_release(&spares_lock);
    }
    return spare ? spare : pages_get(sizeof *spare);
}

static void isolate_free(struct isolate *isolate)
{
    namer_clear(&isolate->namer);
    *isolate = (struct isolate){.namer = isolate->namer, .survivors = isolate->survivors};
    if (lock_acquire(&spares_lock)) {
        isolate->next_spare = spares;
        spares = isolate;
        lock_release(&spares_lock);
    }
}

/* Objects are on the move in a collection, and an addon may run isolates of its own. */
bool isolate_is_readable(void)
{
    struct isolate *isolate = current();
    return isolate && !isolate->is_collecting && v8.current_isolate() == isolate->v8;
}

bool isolate_name_frames(struct stack *stack)
{
    return frames_name(&this_isolate->namer, stack, &(struct room){0});
}

static void amend_stack(struct stack *stack)
{
    if (stack->guess_count > 0 && !current() && on_unmet_isolate)
        on_unmet_isolate(stack);
    if (stack->guess_count > 0 && !stack->in_signal_handler && isolate_is_readable())
        isolate_name_frames(stack);
    else if (stack->guess_count > 0)
        frames_drop_generated(stack);
    thread_pool_amend_stack(stack);
}

const struct runtime v8_runtime = {.amend_stack = amend_stack};

/* Inside the collection. V8 requires that the handle be disposed of, and allows no other call. */
static void object_died(const struct v8_weak_callback_info *info)
{
    uintptr_t *handle = info->parameter;
    v8.dispose_handle(handle);
    struct visit visit;
    struct isolate *isolate = enter(&visit);
    if (isolate) {
        survivor_died(&isolate->survivors, handle);
        profiler_leave(&visit);
    } else if ((isolate = current_or_left())) {
        survivor_forget(&isolate->survivors, handle);
    }
}

static void record_newest(struct isolate *isolate)
{
    newest_record(&isolate->newest, &isolate->survivors, &isolate->namer.reader);
}

/* In a room that is not small beside the interval, the first byte to be hit is an early one. */
static size_t sampled_byte_of(struct isolate *isolate, int bytes_since, uintptr_t address,
                              size_t size)
{
    enum { SMALL_SHARE = 8 };
    size_t hit = draws_match(&isolate->draws, bytes_since, size);
    return hit < size && size <= isolate->observer->interval / SMALL_SHARE
               ? hit
               : hash_add(0, address) % size;
}

static void record(struct isolate *isolate, int bytes_since, uintptr_t address, size_t size)
{
    struct room room = {.size = size,
                        .sampled_byte = sampled_byte_of(isolate, bytes_since, address, size)};
    record_newest(isolate);
    struct stack *stack = stack_borrow(HEAP_JS);
    if (!stack)
        return;
    struct reader *reader = &isolate->namer.reader;
    if (!frame_chain_walk(&isolate->chain, reader, stack)) {
        unwind(stack);
        frame_chain_find(&isolate->chain, reader, isolate->v8, stack);
    }
    reader_trust(reader, address);
    room.is_for_code = code_asks_for_room(reader, stack, size);
    frames_name(&isolate->namer, stack, &room);
    uintptr_t *handle = survivor_add(&isolate->survivors, isolate->v8, address, size, object_died);
    if (handle)
        newest_take(&isolate->newest, &isolate->survivors, handle, stack, room,
                    sampler_weigh(size, isolate->observer->interval));
    stack_return(stack);
}

static v8_interrupt widen_interval;

static void step(struct observer *observer, int bytes_since, uintptr_t address, size_t size)
{
    struct isolate *isolate = current();
    struct visit visit;
    if (!isolate || observer != isolate->observer || !address || isolate->is_collecting ||
        !enter(&visit))
        return;
    record(isolate, bytes_since, address, size);
    profiler_leave(&visit);
    monitor_poll(recorder_clock());
    if (settings.interval == INTERVAL_AUTO && observer->interval < AUTO_INTERVAL_LIMIT &&
        ++isolate->samples == SAMPLES_PER_INTERVAL)
        v8.request_interrupt(isolate->v8, widen_interval, NULL);
}

static intptr_t next_step(struct observer *observer)
{
    struct isolate *isolate = current();
    struct visit visit;
    if (!isolate || observer != isolate->observer || !profiler_enter(&visit))
        return NEVER;
    uint64_t bytes = sampler_draw(observer->interval);
    profiler_leave(&visit);
    bytes = LESSER(GREATER(bytes, WORD_SIZE), NEVER);
    draws_add(&isolate->draws, bytes);
    return (intptr_t)bytes;
}

static bool observe(struct isolate *isolate, uint64_t interval)
{
    static const struct observer_methods methods = {.step = step, .next_step = next_step};
    struct observer *observer =
        observer_add(&isolate->observers, &isolate->namer.reader, isolate->v8, interval, &methods);
    if (observer) {
        isolate->observer = observer;
        isolate->samples = 0;
        isolate->draws = (struct draws){0};
    }
    return observer != NULL;
}

/* Each of V8's spaces counts down by itself, and a step does not say whose it is. So that every
 * sample is weighed with the interval of its own draw, a new interval gets a new observer. */
static void widen_interval(struct v8_isolate *unused, void *nothing)
{
    (void)unused, (void)nothing;
    struct isolate *isolate = current();
    if (isolate)
        observe(isolate, 2 * isolate->observer->interval);
}

static void release(struct isolate *isolate)
{
    heap_watch_end(&isolate->heap);
    observers_remove(&isolate->observers, isolate->v8);
    this_isolate = NULL;
    isolate_free(isolate);
}

static void leave_if_detached(struct v8_isolate *unused, void *nothing)
{
    (void)unused, (void)nothing;
    struct isolate *isolate = current() ? NULL : current_or_left();
    if (isolate) {
        survivors_release(&isolate->survivors, false);
        release(isolate);
    }
}

static void before_collection(struct v8_isolate *unused, enum v8_collection kind, int flags)
{
    (void)unused, (void)flags;
    struct isolate *isolate = current_or_left();
    if (!isolate)
        return;
    if (!current())
        v8.request_interrupt(isolate->v8, leave_if_detached, NULL);
    isolate->is_collecting = true;
    isolate->collection_start = recorder_clock();
    struct visit visit;
    if (enter(&visit)) {
        record_newest(isolate);
        survivors_follow_trimmed(&isolate->survivors);
        profiler_leave(&visit);
    } else {
        /* Recording has stopped, and handles that are no longer followed must go. */
        survivors_release(&isolate->survivors, false);
        isolate->newest.handle = NULL;
    }
    /* Now, since a weak callback may start another collection before this one's end is told. */
    namer_before_collection(&isolate->namer, kind == V8_FULL_COLLECTION);
}

static void note_other_sampler(const struct isolate *isolate)
{
    static bool was_noted;
    if (program_runs_a_sampler(&isolate->observers) &&
        !__atomic_exchange_n(&was_noted, true, __ATOMIC_RELAXED))
        recorder_note("v8-sampler",
                      "This program also ran V8's sampling heap profiler, as --heap-prof and the "
                      "inspector do. That profiler's own memory is part of the malloc heap.");
}

static void after_collection(struct v8_isolate *unused, enum v8_collection kind, int flags)
{
    (void)unused, (void)flags;
    struct isolate *isolate = current();
    if (!isolate || !isolate->is_collecting)
        return;
    isolate->is_collecting = false;

    uint64_t now = recorder_clock();
    monitor_report(VITAL_GC_TIME, ADD_RELAXED(collection_time, now - isolate->collection_start));
    monitor_report(VITAL_GC_COUNT, ADD_RELAXED(collection_count, 1));
    heap_watch_collected(&isolate->heap, kind == V8_FULL_COLLECTION);
    struct visit visit;
    if (profiler_enter(&visit)) {
        note_other_sampler(isolate);
        profiler_leave(&visit);
        monitor_poll(now);
    }
}

/* A worker's heap goes with it. The main thread's is left as it stood when the program ended. */
static void isolate_ends(void *nothing)
{
    has_callbacks = false;
    leave_if_detached(NULL, nothing);
    struct isolate *isolate = current();
    if (!isolate)
        return;
    heap_watch_measure(&isolate->heap);
    struct visit visit;
    bool is_recording = enter(&visit);
    if (is_recording)
        record_newest(isolate);
    survivors_release(&isolate->survivors, is_recording && !isolate->heap.is_main);
    if (is_recording)
        profiler_leave(&visit);
    release(isolate);
}

static NOINLINE void record_death(const char *location)
{
    struct isolate *isolate = current();
    struct visit visit;
    if (!isolate || !enter(&visit))
        return;
    struct stack *stack = capture_stack(HEAP_JS);
    recorder_shortage(stack, heap_watch_shortage(&isolate->heap, location));
    if (stack)
        stack_return(stack);
    profiler_leave(&visit);
}

/* Node's own handler then prints and aborts, as it would have. When it is not the heap that is
 * full, a native request has failed, and that is recorded already. */
static void out_of_memory(const char *location, const void *details)
{
    if (v8.has_oom_details ? *(const bool *)details : (uint8_t)(uintptr_t)details)
        record_death(location);
    v8.node_oom_handler(location, details);
}

static void note_start(const struct isolate *isolate)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    if (isolate->observer)
        note_other_sampler(isolate);
    else
        recorder_note(NOTE_NO_JAVASCRIPT,
                      "The JavaScript heap was not profiled, because this build of V8 is not laid "
                      "out as heapprof expects. Native memory is complete.");
    profiler_leave(&visit);
}

void isolate_start(struct v8_isolate *v8_isolate, struct node_environment *environment)
{
    leave_if_detached(v8_isolate, NULL);
    struct isolate *isolate = this_isolate ? NULL : isolate_new();
    if (!isolate)
        return;
    isolate->v8 = v8_isolate;
    heap_watch_start(&isolate->heap, v8_isolate, &isolate->namer.reader);
    this_isolate = isolate;
    its_recording = recording_number();
    its_process = sys_pid();
    if (!has_callbacks) {
        v8.at_exit(environment, isolate_ends, NULL);
        v8.add_gc_prologue(v8_isolate, before_collection, COLLECTIONS);
        v8.add_gc_epilogue(v8_isolate, after_collection, COLLECTIONS);
        if (v8.set_oom_handler)
            v8.set_oom_handler(v8_isolate, out_of_memory);
    }
    has_callbacks = true;
    observe(isolate, settings.interval == INTERVAL_AUTO ? FIRST_INTERVAL : settings.interval);
    note_start(isolate);
}
