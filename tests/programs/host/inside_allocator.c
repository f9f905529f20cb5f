/* Allocates from inside the allocator or libc, at a moment when vital signs are due, and then from
 * its own code. It stands in for the vDSO's clock, so that they are due at every call.
 * Usage: inside_allocator mallctl|malloc_stats|handler */
#include "tests/programs/fake_clock.h"

#include <malloc.h>
#include <stdbool.h>
#include <sys/time.h>

int mallctl(const char *, void *, size_t *, void *, size_t) __attribute__((weak));

static void allocate_later(void)
{
    fake_seconds += 2;
    free(opaque(malloc(64))); /* NOLINT(bugprone-signal-handler): hosts do so, and survive */
}

/* jemalloc starts its threads, and so allocates, with the lock of its controls held. */
static void toggle_background_threads(void)
{
    for (int round = 0; round < 20; round++) {
        bool on = round % 2 == 0;
        fake_seconds += 2;
        CHECK(mallctl("background_thread", NULL, NULL, &on, sizeof on) == 0);
    }
}

static ssize_t write_with_allocation(void *cookie, const char *text, size_t size)
{
    (void)cookie, (void)text;
    allocate_later();
    return (ssize_t)size;
}

/* glibc prints with an arena's lock held, and a block from the thread's cache needs none. */
static void print_statistics(void)
{
    allocate_later();
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_with_allocation});
    CHECK(stderr && setvbuf(stderr, NULL, _IONBF, 0) == 0);
    malloc_stats();
}

static volatile sig_atomic_t interruptions;

static void on_timer(int signo)
{
    (void)signo;
    allocate_later();
    interruptions++;
}

static void interrupt_trimming(void)
{
    allocate_later();
    CHECK(signal(SIGALRM, on_timer) != SIG_ERR);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL) == 0);
    while (interruptions < 50)
        malloc_trim(0);
    CHECK(signal(SIGALRM, SIG_IGN) != SIG_ERR);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (strcmp(argv[1], "mallctl") == 0)
        toggle_background_threads();
    else if (strcmp(argv[1], "malloc_stats") == 0)
        print_statistics();
    else
        interrupt_trimming();
    allocate_later();
    return ok();
}
