/* Pools of several kinds. Usage: pools SCENE [BACKING], where the backing is how chunks are got:
 * malloc (of 4 KiB), large (malloc, of 1 MiB), mmap, reserved (8 GiB at once) or static. */
#include <heapprof.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline)) static void

enum { KIB = 1024, MIB = 1024 * KIB, HEADER = 48, BLOCK = 1000, THREADS = 4 };

struct pool {
    char *at, *end;
    struct pool *parent;
};

static const char *backing = "malloc";
static struct pool server;
static void *volatile sink;

static void *pool_alloc(struct pool *pool, size_t size);

static int is(const char *word, const char *other)
{
    return strcmp(word, other) == 0;
}

SITE refill(struct pool *pool)
{
    static char fixed[64 * MIB];
    size_t size = pool->parent || is(backing, "malloc") ? 4 * KIB
                  : is(backing, "reserved")             ? 8192UL * MIB
                  : is(backing, "static")               ? sizeof fixed
                                                        : MIB;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *chunk = pool->parent            ? pool_alloc(pool->parent, size)
                  : is(backing, "static") ? fixed
                  : is(backing, "mmap") || is(backing, "reserved")
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0)
                      : malloc(size);
    pool->at = chunk + (pool->parent ? 0 : HEADER);
    pool->end = chunk + size;
}

__attribute__((noinline)) static void *pool_alloc(struct pool *pool, size_t size)
{
    if (size > MIB)
        return malloc(size);
    if (size > (size_t)(pool->end - pool->at))
        refill(pool);
    char *block = pool->at;
    pool->at += size;
    heapprof_pool_alloc(pool, block, size);
    return memset(block, 1, size);
}

SITE keep(struct pool *pool, int count)
{
    while (count-- > 0)
        sink = pool_alloc(pool, BLOCK);
}

SITE free_each(struct pool *pool, int count)
{
    while (count-- > 0)
        heapprof_pool_free(pool, pool_alloc(pool, BLOCK));
}

SITE reset_all(int count)
{
    struct pool request = {0};
    for (int i = 0; i < count; i++) {
        sink = pool_alloc(&request, BLOCK);
        if (i % 3 == 0)
            heapprof_pool_free(&request, sink);
    }
    heapprof_pool_reset(&request);
}

SITE both_sizes(void)
{
    for (volatile size_t size = 8; size < 4UL * MIB; size *= 512)
        sink = pool_alloc(&server, size);
}

SITE plain_malloc(int count)
{
    while (count-- > 0)
        sink = malloc(BLOCK);
}

static void *mix(void *pool)
{
    for (int round = 0; round < 10; round++) {
        keep(pool, 100);
        free_each(pool, 20);
        reset_all(30);
        plain_malloc(10);
    }
    return NULL;
}

/* As a wrapper around malloc does it. */
SITE adopt(int count)
{
    for (int i = 0; i < count; i++) {
        void *block = malloc(BLOCK);
        heapprof_pool_alloc(NULL, block, BLOCK);
        if (i % 2) {
            heapprof_pool_free(NULL, block);
            free(block);
        }
    }
}

/* All chunks are made first, and then only the last bytes of each are used. */
SITE made_ahead(int count)
{
    char **chunks = calloc(count, sizeof *chunks);
    for (int i = 0; i < count; i++)
        chunks[i] = malloc(4 * KIB);
    for (int i = 0; i < count; i++)
        heapprof_pool_alloc(chunks, chunks[i] + 4 * KIB - 8, 8);
    free(chunks);
}

/* Its blocks are released, but the memory that they lay in never is. */
SITE forget_chunks(void)
{
    struct pool request = {0};
    for (int i = 0; i < 32; i++)
        sink = pool_alloc(&request, BLOCK);
    heapprof_pool_reset(&request);
}

static void run_threads(void)
{
    static struct pool pools[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, mix, &pools[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    heapprof_pool_reset(&pools[0]);
}

static int run_child(void)
{
    keep(&server, 300);
    if (fork() == 0) {
        heapprof_pool_reset(&server);
        keep(&server, 5000);
        free(sink = malloc(64 * MIB)); /* so that its recording is kept */
        exit(0);
    }
    int status;
    wait(&status);
    return status;
}

static void answer_lines(void)
{
    keep(&server, 10);
    for (puts("ready"); fflush(stdout) == 0 && getchar() == '\n'; puts("done"))
        mix(&server);
}

int main(int argc, char **argv)
{
    const char *scene = argv[1];
    struct pool child = {.parent = &server};
    backing = argc > 2 ? argv[2] : backing;
    heapprof_pool_alloc(&server, NULL, SIZE_MAX);
    heapprof_pool_free(&server, NULL);
    heapprof_pool_reset(&server);
    if (is(scene, "mix") || is(scene, "nested"))
        mix(is(scene, "mix") ? &server : &child);
    for (int i = 0; is(scene, "twice") && i < 3; i++)
        heapprof_pool_alloc(&server, &child, sizeof child);
    if (is(scene, "bypass"))
        both_sizes();
    if (is(scene, "wrapper"))
        adopt(2000);
    if (is(scene, "ahead"))
        made_ahead(4000);
    if (is(scene, "threads"))
        run_threads();
    if (is(scene, "lines"))
        answer_lines();
    for (int i = 0; (is(scene, "leak") || is(scene, "chunks")) && i < 1500; i++) {
        if (is(scene, "leak"))
            keep(&server, 32);
        else
            forget_chunks();
        usleep(1000);
    }
    if (is(scene, "full") || is(scene, "emptied")) {
        keep(&server, 150 * 1000);
        if (is(scene, "emptied"))
            heapprof_pool_reset(&server);
        for (int i = 0; i < 1500; i++, usleep(1000))
            free(sink = malloc(16 * KIB));
    }
    return is(scene, "fork") ? run_child() : 0;
}
