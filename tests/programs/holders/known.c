/* Memory that is lost, kept and bounded, in known amounts.
 * Usage: known MIB. Builds the heap, prints "ready", and waits for its input to end.
 *
 *   site           MiB      fate
 *   lose_buffer    1 x MIB  lost: no pointer is left
 *   lose_ring      1 x MIB  lost: rings that point only at themselves
 *   make_session   2 x MIB  held by the global list `sessions`
 *   make_payload   3 x MIB  held by `sessions` too, through each session
 *   fill_cache     2 x MIB  held by the global table `cache`, by interior pointers
 *   worker_scratch 1 x MIB  held by a local variable of `worker`, on its thread's stack
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SITE __attribute__((noinline))
#define SECRET "s3cr3t-password"
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

struct session {
    struct session *next;
    char *payload;
    char name[112];
};

struct ring {
    struct ring *next;
    char rest[248];
};

struct session *sessions;
char **cache;
static size_t unit;
static pthread_barrier_t built;

static void *filled(void *block, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof SECRET)
        memcpy((char *)block + at, SECRET, sizeof SECRET);
    KEEP(block);
    return block;
}

SITE void lose_buffer(void)
{
    filled(malloc(512), 512);
}

SITE void lose_ring(void)
{
    struct ring *first = filled(malloc(sizeof *first), sizeof *first);
    struct ring *second = filled(malloc(sizeof *second), sizeof *second);
    first->next = second;
    second->next = first;
    KEEP(first);
}

SITE char *make_payload(void)
{
    return filled(malloc(192), 192);
}

SITE struct session *make_session(void)
{
    return filled(malloc(sizeof(struct session)), sizeof(struct session));
}

SITE char *fill_cache(void)
{
    return (char *)filled(malloc(4096), 4096) + 16;
}

SITE void *worker_scratch(void *previous)
{
    void **block = filled(malloc(1024), 1024);
    *block = previous;
    return block;
}

SITE void *worker(void *unused)
{
    void *volatile scratch = NULL;
    for (size_t held = 0; held < unit; held += 1024)
        scratch = worker_scratch(scratch);
    pthread_barrier_wait(&built);
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    unit = (size_t)(argc > 1 ? strtol(argv[1], NULL, 10) : 64) << 20;
    pthread_t thread;
    pthread_barrier_init(&built, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);

    cache = calloc(unit / 2048, sizeof *cache);
    for (size_t step = 0; step < unit / 512; step++) {
        lose_buffer();
        lose_ring();
        for (int i = 0; i < 8; i++) {
            struct session *session = make_session();
            session->payload = make_payload();
            session->next = sessions;
            sessions = session;
        }
        if (step % 4 == 0)
            cache[step / 4] = fill_cache();
    }
    pthread_barrier_wait(&built);
    puts("ready");
    fflush(stdout);
    getchar();
    return 0;
}
