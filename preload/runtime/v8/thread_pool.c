/* Most builds of Node have libuv linked in, so uv_queue_work cannot be wrapped without changing
 * code. But it calls pthread_once after it has filled the request in and before it hands it over.
 * There the request is found among the saved registers, and given callbacks of ours.
 *
 * A stream that is fed by a pipe has none of the program's functions on the stack by then. A zlib
 * stream makes a mutex, which lies just behind its request, so the stack is taken there too. */
#include "preload/runtime/v8/thread_pool.h"

#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/base/table.h"
#include "preload/base/valgrind.h"
#include "preload/host/image.h"
#include "preload/host/redirect.h"
#include "preload/runtime/v8/askers.h"
#include "preload/runtime/v8/isolate.h"
#include "preload/stack/modules.h"
#include "preload/stack/unwind.h"
#include "preload/track/profiler.h"

#include <pthread.h>

enum {
    UV_WORK = 7,
    SEARCHED_WORDS = 32,
    SEARCHED_FRAMES = 3, /* uv_once, perhaps uv__work_submit, uv_queue_work */
    MUTEX_REACH = 256,   /* from the request's start */
};

struct work;
typedef void work_callback(struct work *work);
typedef void after_callback(struct work *work, int status);

/* libuv's uv_work_t, whose layout is part of its stable interface. */
struct work {
    void *data;
    int type;
    union {
        void *reserved[6]; /* which libuv leaves alone */
        struct {
            work_callback *run;
            after_callback *after;
            struct asker asker;
        } own;
    };
    void *loop;
    work_callback *run;
    after_callback *after;
    void *queued[5];
};

struct maker {
    uint64_t mutex;
    struct asker asker;
};

static struct window once_code, queue_code, mutex_init_code, mutex_destroy_code;
static unsigned watched_recording;

static struct {
    __typeof__(pthread_once) *once;
    __typeof__(pthread_mutex_init) *mutex_init;
    __typeof__(pthread_mutex_destroy) *mutex_destroy;
} real;

static struct table makers;
static struct lock makers_lock;

/* Of the work that this thread is doing, or whose end it is handling. */
static __thread struct asker working_for, finishing_for;

static void run_work(struct work *work)
{
    working_for = work->own.asker;
    work->own.run(work);
    working_for = (struct asker){0};
}

/* A long job is queued again from here, piece by piece. */
static void finish_work(struct work *work, int status)
{
    struct asker outer = finishing_for;
    finishing_for = work->own.asker;
    if (work->own.after)
        work->own.after(work, status);
    finishing_for = outer;
}

static bool is_new_work(const struct work *work)
{
    uintptr_t start = (uintptr_t)work, last = (uintptr_t)&work->after;
    return start % sizeof(void *) == 0 && sys_is_readable(start) &&
           (start / SMALLEST_PAGE == last / SMALLEST_PAGE || sys_is_readable(last)) &&
           work->type == UV_WORK && work->loop && work->run != run_work &&
           is_in_a_module((uintptr_t)work->run);
}

/* A register holds the address of the request, or of its last part. Which one does is tried first
 * the next time. */
static struct work *find_work(const uintptr_t *words)
{
    static unsigned last_found;
    for (unsigned i = 0, first = LOAD_RELAXED(last_found); i < 2 * SEARCHED_WORDS; i++) {
        unsigned guess = (first + i) % (2 * SEARCHED_WORDS);
        uintptr_t address = words[guess / 2] - guess % 2 * offsetof(struct work, queued);
        if (is_new_work((struct work *)address)) {
            STORE_RELAXED(last_found, guess);
            valgrind_mark_defined(&address, sizeof address);
            return (struct work *)address;
        }
    }
    return NULL;
}

static struct asker asker_of(struct stack *stack)
{
    return isolate_is_readable() && isolate_name_frames(stack) ? asker_keep(stack)
                                                               : (struct asker){0};
}

static struct asker maker_of(const struct work *work)
{
    const struct maker *maker = NULL;
    if (!lock_acquire(&makers_lock))
        return (struct asker){0};
    for (size_t at = sizeof *work; !maker && at < MUTEX_REACH; at += sizeof(void *))
        maker = table_find(&makers, sizeof *maker, (uintptr_t)work + at);
    struct asker asker = maker ? maker->asker : (struct asker){0};
    lock_release(&makers_lock);
    return asker;
}

static void adopt(struct work *work, struct stack *stack)
{
    struct asker asker = asker_of(stack);
    if (!asker.stack)
        asker = maker_of(work);
    work->own.asker = asker.stack ? asker : finishing_for;
    work->own.run = work->run;
    work->own.after = work->after;
    work->run = run_work;
    work->after = finish_work;
}

static bool is_inside_queueing(const uintptr_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (window_holds(queue_code, frame_address(without_signature(addresses[i]))))
            return true;
    }
    return false;
}

/* False in a forked child, which does not inherit the tables. */
static bool enter(struct visit *visit)
{
    if (!profiler_enter(visit))
        return false;
    if (recording_number() == watched_recording)
        return true;
    profiler_leave(visit);
    return false;
}

/* The words are a quick test, which a stale one can pass. The unwound stack is the proof. */
static NOINLINE void look_for_work(void)
{
    const uintptr_t *words = __builtin_dwarf_cfa();
    struct visit visit;
    valgrind_pause_reports();
    if (is_inside_queueing(words, SEARCHED_WORDS) && enter(&visit)) {
        struct stack *stack = stack_borrow(HEAP_JS);
        if (stack) {
            unwind(stack);
            struct work *work =
                is_inside_queueing(stack->frames, LESSER(stack->depth, SEARCHED_FRAMES))
                    ? find_work(words)
                    : NULL;
            if (work)
                adopt(work, stack);
            stack_return(stack);
        }
        profiler_leave(&visit);
    }
    valgrind_resume_reports();
}

static NOINLINE void save_registers_and_look(void)
{
    __builtin_unwind_init();
    look_for_work();
    __asm__ volatile(""); /* no tail call, which would restore them first */
}

static int watched_once(pthread_once_t *once, void (*initialize)(void))
{
    if (unlikely(window_holds(once_code, (uintptr_t)__builtin_return_address(0))))
        save_registers_and_look();
    return real.once(once, initialize);
}

static void set_maker(const pthread_mutex_t *mutex, struct asker asker)
{
    if (!lock_acquire(&makers_lock))
        return;
    struct maker *maker = asker.stack ? table_insert(&makers, sizeof *maker, (uintptr_t)mutex, NULL)
                                      : table_find(&makers, sizeof *maker, (uintptr_t)mutex);
    if (maker && asker.stack)
        maker->asker = asker;
    else if (maker)
        table_remove(&makers, sizeof *maker, maker);
    lock_release(&makers_lock);
}

static int watched_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    struct visit visit;
    if (window_holds(mutex_init_code, (uintptr_t)__builtin_return_address(0)) &&
        isolate_is_readable() && enter(&visit)) {
        struct stack *stack = stack_borrow(HEAP_JS);
        if (stack) {
            unwind(stack);
            set_maker(mutex, asker_of(stack));
            stack_return(stack);
        }
        profiler_leave(&visit);
    }
    return real.mutex_init(mutex, attributes);
}

static int watched_mutex_destroy(pthread_mutex_t *mutex)
{
    struct visit visit;
    if (window_holds(mutex_destroy_code, (uintptr_t)__builtin_return_address(0)) && enter(&visit)) {
        set_maker(mutex, (struct asker){0});
        profiler_leave(&visit);
    }
    return real.mutex_destroy(mutex);
}

static struct window code_of(const struct link_map *image, const char *name)
{
    const Elf64_Sym *symbol = image_symbol(image, name);
    uintptr_t start = symbol ? image->l_addr + symbol->st_value : 0;
    return (struct window){start, symbol ? start + symbol->st_size : 0};
}

void thread_pool_watch(const struct link_map *libuv)
{
    watched_recording = recording_number();
    queue_code = code_of(libuv, "uv_queue_work");
    once_code = code_of(libuv, "uv_once");
    mutex_init_code = code_of(libuv, "uv_mutex_init");
    mutex_destroy_code = code_of(libuv, "uv_mutex_destroy");
    const struct redirection wrappers[] = {
        {"pthread_once", watched_once, &real.once},
        {"pthread_mutex_destroy", watched_mutex_destroy, &real.mutex_destroy},
        {"pthread_mutex_init", watched_mutex_init, &real.mutex_init},
    };
    for (const struct redirection *entry = wrappers; entry < wrappers + COUNT_OF(wrappers);
         entry++) {
        const struct link_map *library = image_defining(NULL, entry->name);
        if (!library)
            return;
        *(void **)entry->real = image_address_of(library, entry->name);
        redirect_calls(libuv, entry->name, entry->wrapper);
    }
}

void thread_pool_amend_stack(struct stack *stack)
{
    asker_append(working_for, stack);
}
