/* Sets the library's unwinder beside libunwind. Prints, for each, the nanoseconds for a warm stack
 * of 20 frames and the resident KiB that each further thread costs. */
#define UNW_LOCAL_ONLY
#include "tests/hazards/hazard.h"

#undef NOINLINE
#include "preload/stack/unwind.h"

#include <libunwind.h>

enum { REPEATS = 200000, THREADS = 64 };

static struct stack stack;
static void *frames[STACK_DEPTH_LIMIT];
static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
static int finished;

static NOINLINE void ours(void)
{
    stack.guess_count = 0;
    unwind(&stack);
    KEEP_FRAME();
}

static NOINLINE void theirs(void)
{
    unw_backtrace(frames, STACK_DEPTH_LIMIT);
    KEEP_FRAME();
}

static NOINLINE void nothing(void)
{
    KEEP_FRAME();
}

static void odd(int levels, void (*take)(void));

/* Two functions in turn, since the library has a shortcut for plain recursion. */
static NOINLINE void even(int levels, void (*take)(void))
{
    if (levels > 0) {
        odd(levels - 1, take);
        KEEP_FRAME();
        return;
    }
    double before = now();
    for (int i = 0; i < REPEATS; i++)
        take();
    printf("%.0f ", (now() - before) * 1e9 / REPEATS);
}

static NOINLINE void odd(int levels, void (*take)(void))
{
    even(levels - 1, take);
    KEEP_FRAME();
}

static void *take_and_stay(void *take)
{
    pthread_mutex_lock(&one_at_a_time);
    ((void (*)(void))take)();
    pthread_mutex_unlock(&one_at_a_time);
    BUMP(finished);
    pause();
    return NULL;
}

static long resident_kib(void)
{
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*s %ld", &pages) == 1 && fclose(file) == 0);
    return pages * sysconf(_SC_PAGESIZE) / 1024;
}

static long kib_per_thread(void (*take)(void))
{
    long before = resident_kib();
    STORE(finished, 0);
    for (int i = 0; i < THREADS; i++)
        start(take_and_stay, (void *)take);
    while (LOAD(finished) < THREADS)
        nap_us(1000);
    return (resident_kib() - before) / THREADS;
}

int main(void)
{
    even(16, ours);
    CHECK(stack.depth >= 20);
    even(16, theirs);
    long bare = kib_per_thread(nothing), with_ours = kib_per_thread(ours);
    printf("%ld %ld\n", with_ours - bare, kib_per_thread(theirs) - bare);
    return 0;
}
