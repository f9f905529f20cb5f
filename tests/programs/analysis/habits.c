/* Small programs with one habit each, good or bad, for `leaks` and `explain`.
 * Usage: habits NAME [ARGUMENT] */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SITE __attribute__((noinline)) static void
#define MIB (1024L * 1024)

enum { ROUNDS = 300, ROUND_MS = 5, BLOCK = 16384, BLOCKS = 20000 };

static void *volatile sink;
static void *blocks[BLOCKS];

static void pause_ms(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

__attribute__((noinline)) static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return memset(block, 1, size);
}

SITE answer(void)
{
    free(sink = xmalloc(2000));
}

SITE load(long mib)
{
    for (long i = 0; i < mib * MIB / BLOCK; i++)
        sink = xmalloc(BLOCK);
}

/* 256 KiB a round, and 75 MiB in all. */
SITE remember(int round)
{
    for (int i = 0; i < 16; i++)
        blocks[round * 16 + i] = xmalloc(BLOCK);
}

static void healthy(long mib)
{
    load(mib);
    for (int round = 0; round < ROUNDS; round++) {
        answer();
        pause_ms(ROUND_MS);
    }
}

static void tidy_at_exit(long unused)
{
    (void)unused;
    for (int round = 0; round < ROUNDS; round++) {
        remember(round);
        answer();
        pause_ms(ROUND_MS);
    }
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

static void leak_and_idle(long unused)
{
    (void)unused;
    for (int round = 0; round < ROUNDS; round++) {
        remember(round);
        pause_ms(ROUND_MS);
    }
    if (write(STDOUT_FILENO, "idle\n", 5) > 0)
        pause();
}

static void holder(long mib)
{
    load(mib);
    pause_ms(300);
}

SITE temporaries(long millions)
{
    for (long i = 0; i < millions * 1000000; i++)
        free(sink = malloc(200));
}

SITE append(long kib)
{
    for (long size = 64; size <= kib * 1024; size += 64)
        sink = realloc(sink, size);
}

SITE cut_down(long thousands)
{
    for (long i = 0; i < thousands * 1000; i++)
        free(sink = realloc(sink = malloc(65536), 100));
}

SITE sort_everything(long mib)
{
    for (long i = 0; i < mib * MIB / BLOCK; i++)
        blocks[i] = memset(malloc(BLOCK), 1, BLOCK);
    for (long i = 0; i < mib * MIB / BLOCK; i++)
        free(blocks[i]);
}

static void spike(long mib)
{
    load(8);
    sort_everything(mib);
    pause_ms(600);
    load(1);
}

/* Frees all but each fiftieth block, and stays for a reading of the resident memory. */
SITE sieve(long count)
{
    void **own = calloc(count, sizeof *own);
    for (long i = 0; i < count; i++)
        own[i] = memset(xmalloc(BLOCK), 1, BLOCK);
    for (long i = 0; i < count; i++)
        if (i % 50 != 49)
            free(own[i]);
    free(own);
}

static void linger(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        free(sink = malloc(MIB / 16));
        pause_ms(ROUND_MS);
    }
}

static void fragment(long count)
{
    sieve(count);
    linger();
}

static pthread_barrier_t all_done;

static void *work(void *unused)
{
    sieve(500);
    pthread_barrier_wait(&all_done);
    return unused;
}

static void arenas(long count)
{
    pthread_t thread;
    mallopt(M_ARENA_MAX, 64);
    pthread_barrier_init(&all_done, NULL, count + 1);
    for (long i = 0; i < count; i++)
        pthread_create(&thread, NULL, work, NULL);
    pthread_barrier_wait(&all_done);
    linger();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long argument);
    } HABITS[] = {{"healthy", healthy},  {"tidy-at-exit", tidy_at_exit}, {"idle", leak_and_idle},
                  {"holder", holder},    {"churn", temporaries},         {"append", append},
                  {"spike", spike},      {"fragment", fragment},         {"arenas", arenas},
                  {"cut-down", cut_down}};
    for (size_t i = 0; argc > 1 && i < sizeof HABITS / sizeof *HABITS; i++) {
        if (strcmp(argv[1], HABITS[i].name) == 0) {
            HABITS[i].run(argc > 2 ? atol(argv[2]) : 0);
            return 0;
        }
    }
    return 2;
}
