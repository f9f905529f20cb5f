#include "preload/track/threads.h"

#include "format/extents.h"
#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/base/table.h"
#include "preload/host/image.h"
#include "preload/host/next.h"
#include "preload/host/signals.h"
#include "preload/track/capture.h"
#include "preload/track/mappings.h"
#include "preload/track/monitor.h"
#include "preload/track/profiler.h"
#include "preload/track/shortage.h"

/* glibc keeps the values of so many keys in the thread itself, and allocates for the others. */
enum { KEYS_WITHOUT_MALLOC = 32 };

enum progress { UNSET, BEING_SET, SET };

struct launch {
    struct thread_start start;
    struct sample sample;
    pthread_t thread, *result;
    bool is_detached;
    int progress, users;
    unsigned recording; /* that the sample is of */
};

struct entry {
    uint64_t thread, serial;
    struct sample sample;
    bool is_detached, has_ended;
};

static struct threads {
    struct lock lock;
    struct table entries;
    uint64_t serials;
} threads;

static pthread_key_t ending_key;
static bool is_following;

void threads_start(void)
{
    threads = (struct threads){0};
}

void threads_release(void)
{
    if (!lock_acquire(&threads.lock))
        return;
    table_release(&threads.entries, sizeof(struct entry));
    lock_release(&threads.lock);
}

/* glibc puts a thread's descriptor, which is its pthread_t, in the top page of its stack. */
static uintptr_t stack_end(pthread_t thread)
{
    return (thread | (sys_page_size() - 1)) + 1;
}

static void free_stack(struct entry *entry)
{
    mappings_remove_own(stack_end(entry->thread) - entry->sample.weight.bytes,
                        stack_end(entry->thread), &entry->sample);
    table_remove(&threads.entries, sizeof *entry, entry);
}

/* A serial of 0 stands for the calling thread's. */
static void update(struct thread_ticket ticket, bool is_detached, bool has_ended)
{
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    if (lock_acquire(&threads.lock)) {
        struct entry *entry = table_find(&threads.entries, sizeof *entry, ticket.thread);
        if (entry && (ticket.serial == 0 || ticket.serial == entry->serial)) {
            entry->is_detached |= is_detached;
            entry->has_ended |= has_ended;
            if (entry->is_detached && entry->has_ended)
                free_stack(entry);
        }
        lock_release(&threads.lock);
    }
    profiler_leave(&visit);
}

static void note_ending(void *unused)
{
    (void)unused;
    update((struct thread_ticket){pthread_self(), 0}, false, true);
}

/* The last of those keys, so that the host's own get the numbers that they would have had. */
static bool create_ending_key(void)
{
    pthread_key_t keys[KEYS_WITHOUT_MALLOC + 1];
    size_t count = 0;
    while (count < COUNT_OF(keys) && pthread_key_create(&keys[count], note_ending) == 0 &&
           keys[count++] < KEYS_WITHOUT_MALLOC)
        continue;
    bool found = false;
    while (count-- > 0) {
        if (found || keys[count] >= KEYS_WITHOUT_MALLOC) {
            pthread_key_delete(keys[count]);
        } else {
            ending_key = keys[count];
            found = true;
        }
    }
    return found;
}

/* A sanitizer wraps each thread's start too, and lets no code run before its own. */
void threads_follow(void)
{
    const struct link_map *ours = own_image_came_late() ? NULL : own_image();
    if (!is_following && (!ours || image_defining(NULL, "pthread_create") == ours) &&
        image_defining(ours, "pthread_create") == next.libc)
        STORE_RELAXED(is_following, create_ending_key());
}

/* Returns 0 for a stack of the program's own, which is counted where it was allocated. */
static size_t stack_size(const pthread_attr_t *attributes, bool *is_detached)
{
    pthread_attr_t defaults;
    if (!attributes) {
        pthread_attr_init(&defaults);
        attributes = &defaults;
    }
    void *bottom;
    size_t given, size;
    int state;
    pthread_attr_getstack(attributes, &bottom, &given);
    pthread_attr_getstacksize(attributes, &size);
    pthread_attr_getdetachstate(attributes, &state);
    *is_detached = state == PTHREAD_CREATE_DETACHED;
    return bottom && (uintptr_t)bottom + given != 0 ? 0 : size & ~(sys_page_size() - 1);
}

static bool record_stack(struct launch *launch, size_t size)
{
    struct stack *stack = capture_stack(HEAP_MMAP);
    if (!stack)
        return false;
    stack->type = TYPE_THREAD_STACK;
    bool recorded =
        recorder_allocated(stack, (struct weight){size, OBJECT_UNIT, 0, 0}, &launch->sample);
    stack_return(stack);
    return recorded;
}

struct launch *thread_launch(const pthread_attr_t *attributes, struct thread_start start,
                             pthread_t *result)
{
    struct visit visit;
    if (!LOAD_RELAXED(is_following) || !profiler_enter(&visit))
        return NULL;
    struct launch made = {.start = start,
                          .result = result,
                          .users = 2,
                          .recording = recording_number()},
                  *launch = NULL;
    size_t size = stack_size(attributes, &made.is_detached);
    if (size > 0 && size < 1ULL << (FRAME_ADDRESS_BITS - 2))
        launch = pages_get(sizeof *launch);
    if (launch && record_stack(&made, size)) {
        *launch = made;
    } else {
        pages_release(launch, sizeof *launch);
        launch = NULL;
    }
    profiler_leave(&visit);
    return launch;
}

pthread_t *launch_thread(struct launch *launch)
{
    return &launch->thread;
}

static void add_entry(const struct launch *launch)
{
    struct entry *entry = table_find(&threads.entries, sizeof *entry, launch->thread);
    if (entry)
        free_stack(entry);
    entry = table_insert(&threads.entries, sizeof *entry, launch->thread, NULL);
    if (!entry) {
        recorder_freed(&launch->sample, false);
        return;
    }
    *entry = (struct entry){launch->thread, ++threads.serials, launch->sample, launch->is_detached,
                            false};
    mappings_add_recorded(stack_end(launch->thread) - launch->sample.weight.bytes, &launch->sample);
}

/* The host's variable is set once, even if the recording has stopped. */
static void hand_over(struct launch *launch)
{
    enum { NAP_NS = 1000 };
    int expected = UNSET;
    signals_hold();
    if (__atomic_compare_exchange_n(&launch->progress, &expected, BEING_SET, false,
                                    __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
        *launch->result = launch->thread;
        __atomic_store_n(&launch->progress, SET, __ATOMIC_RELEASE);
    }
    signals_release();
    while (__atomic_load_n(&launch->progress, __ATOMIC_ACQUIRE) != SET)
        sys_nap(NAP_NS);
}

/* By whichever of the two threads comes first: the new one may be over before its creator runs. */
static void place(struct launch *launch)
{
    struct visit visit;
    hand_over(launch);
    if (!profiler_enter(&visit))
        return;
    if (lock_acquire(&threads.lock)) {
        bool is_first = --launch->users > 0;
        if (is_first && launch->recording == recording_number())
            add_entry(launch);
        lock_release(&threads.lock);
        if (!is_first)
            pages_release(launch, sizeof *launch);
    }
    profiler_leave(&visit);
}

void thread_launched(struct launch *launch, bool was_made)
{
    struct visit visit;
    if (was_made) {
        place(launch);
    } else if (profiler_enter(&visit)) {
        size_t size = launch->sample.weight.bytes;
        if (launch->recording == recording_number())
            recorder_freed(&launch->sample, false);
        pages_release(launch, sizeof *launch);
        profiler_leave(&visit);
        /* The call's own result is EAGAIN, as it is for too many threads. */
        if (errno == ENOMEM)
            shortage_refused(HEAP_MMAP, size);
    }
    monitor_poll(recorder_clock());
}

struct thread_start thread_arrived(struct launch *launch)
{
    struct thread_start start = launch->start;
    pthread_setspecific(ending_key, &ending_key);
    place(launch);
    return start;
}

struct thread_ticket thread_ticket(pthread_t thread)
{
    struct thread_ticket ticket = {thread, UINT64_MAX};
    struct visit visit;
    if (!LOAD_RELAXED(is_following) || !profiler_enter(&visit))
        return ticket;
    if (lock_acquire(&threads.lock)) {
        const struct entry *entry = table_find(&threads.entries, sizeof *entry, thread);
        ticket.serial = entry ? entry->serial : ticket.serial;
        lock_release(&threads.lock);
    }
    profiler_leave(&visit);
    return ticket;
}

void thread_joined(struct thread_ticket ticket)
{
    if (ticket.serial != UINT64_MAX)
        update(ticket, true, true);
}

void thread_detached(struct thread_ticket ticket)
{
    if (ticket.serial != UINT64_MAX)
        update(ticket, true, false);
}
