/* Programs with one fault each. With a second argument, each follows the advice of `explain`.
 * Usage: mended NAME [mended] */
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#define SITE __attribute__((noipa)) static void
#define MIB (1024L * 1024)

enum { ROUNDS = 100, ROUND_US = 14000, BLOCK = 16000, PAGE_BLOCKS = 80000 };

static bool mended;
static void *volatile sink;
static void *blocks[PAGE_BLOCKS];

#define WRITTEN(size) (sink = memset(malloc(size), 1, size))
#define MAP(size) \
    ((char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))

static void in_rounds(void (*work)(void))
{
    for (int round = 0; round < ROUNDS; round++) {
        if (work)
            work();
        free(sink = malloc(MIB / 4));
        usleep(ROUND_US);
    }
}

SITE lose_block(void)
{
    void *block = WRITTEN(MIB / 2);
    if (mended)
        free(block);
}

SITE extend_log(void)
{
    static char *log;
    static size_t size;
    size = mended && size >= 2 * MIB ? 0 : size;
    log = realloc(log, size + MIB / 2);
    memset(log + size, 1, MIB / 2);
    size += MIB / 2;
}

SITE pool_grow(void)
{
    static void *spare;
    void *item = spare ?: WRITTEN(MIB / 2);
    spare = mended ? item : NULL;
}

SITE lose_mapping(void)
{
    char *mapping = memset(MAP(MIB / 2), 1, MIB / 2);
    if (mended)
        munmap(mapping, MIB / 2);
}

static void *wait_for_ever(void *unused)
{
    while (!mended)
        pause();
    return unused;
}

static void *end_at_once(void *unused)
{
    return unused;
}

SITE start_waiter(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    pthread_detach(thread);
}

SITE start_unjoined(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, end_at_once, NULL);
    if (mended)
        pthread_join(thread, NULL);
}

SITE hold_rows(void)
{
    for (int i = 0; i < 5000; i++) {
        void *row = WRITTEN(BLOCK);
        if (mended)
            free(row);
    }
}

SITE build_reports(void)
{
    for (int report = 0; report < (mended ? 1 : 12); report++) {
        void *text = WRITTEN(16 * MIB);
        usleep(20000);
        free(text);
    }
}

SITE sort_rows(void)
{
    for (int batches = mended ? 8 : 1, batch = 0; batch < batches; batch++) {
        for (int i = 0; i < 3800 / batches; i++)
            blocks[i] = WRITTEN(BLOCK);
        for (int i = 0; i < 3800 / batches; i++)
            free(blocks[i]);
    }
}

SITE make_temporaries(void)
{
    for (long i = 0; i < (mended ? 1 : 300000); i++)
        free(sink = malloc(12000));
}

SITE append_bytes(void)
{
    for (long size = 64, capacity = 0; size <= MIB; size += 64) {
        if (size > capacity)
            sink = realloc(sink, capacity = mended ? 2 * size : size);
    }
}

SITE make_key(void)
{
    static char *own_pool;
    own_pool = mended && !own_pool ? WRITTEN(MIB) : own_pool;
    if (!mended)
        WRITTEN(32);
}

SITE pin_pages(void)
{
    for (int i = 0; i < PAGE_BLOCKS; i++) {
        if (i % 4 == 0)
            make_key();
        blocks[i] = WRITTEN(1000);
    }
    for (int i = 0; i < PAGE_BLOCKS; i++)
        free(blocks[i]);
}

SITE free_below_one_block(void)
{
    for (int i = 0; i < 5000; i++)
        blocks[i] = WRITTEN(BLOCK);
    for (int i = 0; i < 4999; i++)
        free(blocks[i]);
    if (mended)
        malloc_trim(0);
}

static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;

static void *work_in_turn(void *unused)
{
    pthread_mutex_lock(&one_at_a_time);
    for (int i = 0; i < 400; i++)
        blocks[i] = WRITTEN(BLOCK);
    for (int i = 0; i < 399; i++)
        free(blocks[i]);
    pthread_mutex_unlock(&one_at_a_time);
    pause();
    return unused;
}

SITE spread_over_arenas(void)
{
    pthread_t thread;
    for (int i = 0; i < 16; i++)
        pthread_create(&thread, NULL, work_in_turn, NULL);
}

SITE set_own_limit(void)
{
    mallopt(M_ARENA_MAX, mended ? 2 : 16);
    spread_over_arenas();
}

SITE map_index(void)
{
    char *index = memset(MAP(132 * MIB), 1, 132 * MIB);
    if (mended)
        munmap(index, 132 * MIB);
}

SITE map_sparsely(void)
{
    if (mended)
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (int i = 0; i < 80; i++) {
        char *buffer = MAP(4 * MIB);
        madvise(buffer, 4 * MIB, MADV_HUGEPAGE);
        buffer[2 * MIB] = 1;
    }
}

SITE open_streams(void)
{
    static z_stream streams[600];
    static unsigned char input[1 << 16], output[1 << 10];
    for (z_stream *stream = streams; stream < streams + 600; stream++) {
        deflateInit(stream, 1);
        stream->next_in = input;
        stream->avail_in = sizeof input;
        stream->next_out = output;
        stream->avail_out = sizeof output;
        deflate(stream, Z_NO_FLUSH);
        if (mended)
            deflateEnd(stream);
    }
}

SITE share_work(void)
{
    for (int worker = 0; worker < 4; worker++) {
        if (fork() == 0) {
            for (int i = 0; i < (mended ? 1200 : worker ? 600 : 3000); i++)
                WRITTEN(BLOCK);
            in_rounds(NULL);
            exit(0);
        }
    }
}

int main(int count, char **arguments)
{
#define FAULT(name, repeats) \
    {                        \
#name, name, repeats \
    }
    static const struct {
        const char *name;
        void (*run)(void);
        bool repeats;
    } FAULTS[] = {
        FAULT(lose_block, true),     FAULT(extend_log, true),
        FAULT(pool_grow, true),      FAULT(lose_mapping, true),
        FAULT(start_waiter, true),   FAULT(start_unjoined, true),
        FAULT(hold_rows, false),     FAULT(build_reports, false),
        FAULT(sort_rows, false),     FAULT(make_temporaries, false),
        FAULT(append_bytes, false),  FAULT(pin_pages, false),
        FAULT(map_index, false),     FAULT(free_below_one_block, false),
        FAULT(set_own_limit, false), FAULT(spread_over_arenas, false),
        FAULT(map_sparsely, false),  FAULT(open_streams, false),
        FAULT(share_work, false),
    };
    mended = count > 2;
    for (size_t i = 0; count > 1 && i < sizeof FAULTS / sizeof *FAULTS; i++) {
        if (strcmp(arguments[1], FAULTS[i].name) != 0)
            continue;
        if (!FAULTS[i].repeats)
            FAULTS[i].run();
        in_rounds(FAULTS[i].repeats ? FAULTS[i].run : NULL);
        while (wait(NULL) > 0)
            continue;
        return 0;
    }
    return 2;
}
