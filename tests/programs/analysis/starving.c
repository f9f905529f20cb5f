/* Runs out of memory in the way that its argument names. load_index always holds 80 MiB first. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static const size_t MIB = 1 << 20;
static void *volatile sink;

static void *written(void *block, size_t size)
{
    return sink = block ? memset(block, 1, size) : NULL;
}

static KEPT void load_index(void)
{
    written(malloc(80 * MIB), 80 * MIB);
}

static KEPT void *parse_header(const char *call, size_t size)
{
    if (strcmp(call, "mmap") == 0) {
        sink = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return sink == MAP_FAILED ? NULL : sink;
    }
    if (strcmp(call, "calloc") == 0)
        return sink = calloc(size / 8, 8);
    if (strcmp(call, "realloc") == 0)
        return sink = realloc(sink, size);
    return sink = malloc(size);
}

/* A MiB in small blocks, of which few are due for a sample. */
static KEPT int keep_rows(void)
{
    for (int i = 0; i < 1024; i++) {
        if (!written(malloc(1024), 1024))
            return 0;
    }
    return 1;
}

static KEPT void work(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        free(written(malloc(MIB / 4), MIB / 4));
        usleep(10000);
    }
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static KEPT int start_worker(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, idle, NULL) == 0;
}

static void fill(useconds_t pause_us)
{
    while (keep_rows())
        usleep(pause_us);
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    if (strcmp(way, "share") == 0 && fork() == 0) {
        /* The smaller process fills the cgroup. Both are kept waiting for the kill. */
        work(120);
        for (int i = 0; i < 70; i++)
            keep_rows();
        return 0;
    }
    load_index();
    if (strcmp(way, "fill") == 0) {
        fill(count > 2 ? atoi(arguments[2]) : 0);
    } else if (strcmp(way, "stay") == 0) {
        fill(10000);
        for (int i = 0; i < 400; i++, usleep(10000))
            keep_rows();
        return 0;
    } else if (strcmp(way, "threads") == 0) {
        while (start_worker())
            continue;
    } else if (strcmp(way, "probe") == 0) {
        for (int i = atoi(arguments[2]); i > 0; i--)
            parse_header("malloc", MIB * MIB * 64);
        work(120);
        if (count > 3)
            parse_header("malloc", MIB * MIB);
    } else if (strcmp(way, "kill") == 0) {
        work(120);
        raise(SIGKILL);
    } else if (strcmp(way, "share") == 0) {
        wait(NULL);
        return 0;
    } else if (parse_header(way, count > 2 ? strtoull(arguments[2], NULL, 10) : 3000000000)) {
        return 0;
    }
    abort();
}
