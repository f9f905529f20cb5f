/* Small programs that grow, or only seem to, in every part of a process. Each works for four
 * seconds or more, and those that grow add 100 MiB. Usage: growing NAME */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SITE __attribute__((noinline)) static void
#define MIB (1024L * 1024)

enum { ROUNDS = 200, ROUND_MS = 20, STEP = MIB / 2, READ_WRITE = PROT_READ | PROT_WRITE };

static const char *name;
static void *volatile sink;

static int is(const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

static void *written(void *memory, size_t size)
{
    if (!memory || memory == MAP_FAILED)
        abort();
    sink = memory;
    return memset(sink, 1, size);
}

#define mapped(size) mmap(NULL, size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

SITE answer(size_t size)
{
    free(sink = malloc(size));
}

SITE new_frame(int round)
{
    (void)round;
    if (is("anonymous")) {
        written(mapped(STEP), STEP);
    } else if (is("sysv")) {
        int segment = shmget(IPC_PRIVATE, STEP, 0600);
        written(shmat(segment, NULL, 0), STEP);
        shmctl(segment, IPC_RMID, NULL);
    } else {
        int file = is("zero") ? open("/dev/zero", O_RDWR) : memfd_create("frame", 0);
        if (is("memfd") && ftruncate(file, STEP) != 0)
            abort();
        written(mmap(NULL, STEP, READ_WRITE, is("zero") ? MAP_PRIVATE : MAP_SHARED, file, 0), STEP);
        close(file);
    }
}

/* It gives each segment's pages back, and keeps only its addresses. */
SITE next_segment(int round)
{
    (void)round;
    madvise(written(mapped(STEP), STEP), STEP, MADV_DONTNEED);
}

SITE map_unseen(int round)
{
    (void)round;
    long address = syscall(SYS_mmap, NULL, STEP, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    written((void *)address, STEP);
}

SITE fill_arena(int round)
{
    static char *arena;
    arena = arena ? arena : mapped(1024 * MIB);
    written(arena + (size_t)round * STEP, STEP);
}

SITE fill_buffer(int round)
{
    static char *buffer;
    buffer = buffer ? buffer : malloc(120 * MIB);
    written(buffer + (size_t)round * STEP, STEP);
}

SITE leak(int round)
{
    (void)round;
    for (int i = 0; i < 16; i++)
        written(malloc(STEP / 16), STEP / 16);
}

/* Far more is allocated before it begins than after, and it never writes its blocks. */
SITE late_leak(int round)
{
    for (int i = 0; i < 30 && round < ROUNDS * 2 / 3; i++)
        answer(8 * MIB);
    if (round >= ROUNDS * 2 / 3)
        sink = malloc(3L * STEP);
}

/* Other work goes on after it. */
SITE handle(int round)
{
    if (round >= ROUNDS / 10 && round < ROUNDS * 7 / 10)
        leak(round);
}

SITE append(int round)
{
    static char *vector;
    static size_t capacity = STEP / 2;
    size_t size = (size_t)round * STEP;
    while (size + STEP > capacity)
        sink = vector = realloc(sink = vector, capacity *= 2);
    written(vector + size, STEP);
}

/* Two messages come for each one that is served. */
SITE enqueue(int round)
{
    static void *queue[2 * ROUNDS];
    for (int i = 0; i < 2; i++)
        queue[2 * round + i] = written(malloc(STEP), STEP);
    free(queue[round]);
}

SITE cache(int round)
{
    static void *slots[ROUNDS / 3];
    free(slots[round % (ROUNDS / 3)]);
    slots[round % (ROUNDS / 3)] = written(malloc(MIB), MIB);
}

/* Its pace falls to a fiftieth. */
SITE fill_slowly(int round)
{
    static double pace = 8;
    size_t size = (size_t)((pace *= round > 0 ? 0.98 : 1) * MIB);
    written(malloc(size), size);
}

SITE keep_after_spike(int round)
{
    if (round == 0)
        answer(300 * MIB);
    for (int i = 0; i < STEP / 1024; i++)
        written(malloc(1024), 1024);
}

static const struct {
    const char *name;
    void (*step)(int round);
    int quiet_ms; /* after the work */
} PROGRAMS[] = {
    {"after-spike", keep_after_spike, 0},
    {"anonymous", new_frame, 0},
    {"sysv", new_frame, 0},
    {"memfd", new_frame, 0},
    {"zero", new_frame, 0},
    {"ring", next_segment, 0},
    {"unseen", map_unseen, 0},
    {"arena", fill_arena, 0},
    {"then-quiet", leak, 1500},
    {"late", late_leak, 0},
    {"vector", append, 0},
    {"queue", enqueue, 0},
    {"cache", cache, 0},
    {"filling", fill_slowly, 0},
    {"buffer", fill_buffer, 0},
    {"stops", handle, 0},
};

int main(int argc, char **argv)
{
    name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < sizeof PROGRAMS / sizeof *PROGRAMS; i++) {
        if (!is(PROGRAMS[i].name))
            continue;
        for (int round = 0; round < ROUNDS; round++) {
            PROGRAMS[i].step(round);
            if (!is("then-quiet"))
                answer(600000);
            usleep(ROUND_MS * 1000);
        }
        usleep(PROGRAMS[i].quiet_ms * 1000);
        return 0;
    }
    fprintf(stderr, "no program is named '%s'\n", name);
    return 2;
}
