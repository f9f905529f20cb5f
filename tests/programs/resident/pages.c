/* Memory that is, and is not, resident. Usage: pages SCENE ENDING
 * The ending is `exit`, `work` (for 1.6 s, then exit), `kill` (the same, then SIGKILL), or `idle`,
 * which says so and waits for a signal. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noipa)) static char *
#define MIB (1024L * 1024)

enum { ROUNDS = 100, ROUND_US = 16000 };

static void *volatile sink;

#define MAP(size) \
    ((char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))

SITE reserve_table(void)
{
    return sink = calloc(1, 2048 * MIB);
}

SITE load_rows(void)
{
    return sink = malloc(80 * MIB);
}

SITE map_arena(void)
{
    return sink = MAP(4096 * MIB);
}

SITE only_read(void)
{
    return sink = calloc(1, 64 * MIB);
}

SITE half_used(void)
{
    return sink = malloc(MIB);
}

SITE every_fourth_page(void)
{
    return sink = MAP(64 * MIB);
}

/* Everything is written only after the last allocation. */
static void mixed(void)
{
    char *rows = load_rows(), *arena = map_arena(), *zeros = only_read(), *halves[16];
    char *sparse = every_fourth_page();
    for (int i = 0; i < 16; i++)
        halves[i] = half_used();
    reserve_table();
    memset(rows, 1, 80 * MIB);
    memset(arena, 1, 24 * MIB);
    for (int i = 0; i < 16; i++)
        memset(halves[i], 1, MIB / 2);
    for (long at = 0; at < 64 * MIB; at += getpagesize()) {
        (void)*(volatile char *)(zeros + at);
        if (at / getpagesize() % 4 == 0)
            sparse[at] = 1;
    }
}

SITE next_segment(int advice)
{
    static char *last;
    if (last)
        madvise(last, MIB, advice);
    return last = memset(MAP(MIB), 1, MIB);
}

SITE connect_one(int advice)
{
    char *buffer = MAP(4 * MIB);
    madvise(buffer, 4 * MIB, advice);
    buffer[2 * MIB] = 1;
    return buffer;
}

SITE unwritten_leak(void)
{
    return sink = malloc(2 * MIB);
}

SITE quarter_written_leak(void)
{
    return sink = memset(malloc(MIB), 1, MIB / 4);
}

static int is(const char *word, const char *wanted)
{
    return strcmp(word, wanted) == 0;
}

static void one_round(const char *scene)
{
    if (is(scene, "ring") || is(scene, "lazy-ring"))
        next_segment(is(scene, "ring") ? MADV_DONTNEED : MADV_FREE);
    if (is(scene, "leaks")) {
        unwritten_leak();
        quarter_written_leak();
    }
    free(sink = malloc(2 * MIB)); /* a sample for the clock, and too little in all to be churn */
    usleep(ROUND_US);
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    const char *scene = arguments[1], *ending = arguments[2];
    if (is(scene, "child") && fork() > 0)
        return wait(NULL) < 0;
    if (is(scene, "chroot") && chroot(arguments[3]) != 0)
        return 3;
    if (is(scene, "mixed") || is(scene, "child") || is(scene, "chroot"))
        mixed();
    for (int i = 0; i < 80 && (is(scene, "huge") || is(scene, "not-huge")); i++)
        connect_one(is(scene, "huge") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    for (int round = 0; round < ROUNDS && (is(ending, "work") || is(ending, "kill")); round++)
        one_round(scene);
    if (is(ending, "kill"))
        raise(SIGKILL);
    if (is(ending, "idle")) {
        char line[32];
        if (write(STDOUT_FILENO, line, snprintf(line, sizeof line, "idle %d\n", getpid())) > 0)
            pause();
    }
}
