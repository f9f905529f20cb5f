/* Blocks of known sizes, lifetimes and order. The argument names the scene. */
#include "tests/programs/fake_clock.h"

#include <pthread.h>
#include <sys/mman.h>

#define SITE __attribute__((noinline))

static void *volatile seen;

static SITE void bimodal(int round)
{
    free(seen = malloc(round % 1000 ? 24 : 1 << 20));
}

/* Only the second is temporary, though the first is freed before it. */
static SITE void overlapping(void)
{
    void *first = seen = malloc(1024), *second = seen = malloc(1025);
    free(first);
    free(second);
}

static SITE void regrown(void)
{
    void *block = NULL;
    for (size_t size = 3000; size <= 4000; size += 500)
        block = seen = realloc(block, size);
    free(block);
}

static void *handed;
static pthread_barrier_t turn;

static void *receive(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&turn);
        free(handed);
        pthread_barrier_wait(&turn);
    }
    return unused;
}

static SITE void handed_over(void)
{
    handed = malloc(100000);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
}

static void mix(int rounds)
{
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, receive, NULL);
    for (int round = 0; round < rounds; round++) {
        bimodal(round);
        if (round % 10 == 0) {
            overlapping();
            regrown();
        }
        if (round < 100)
            handed_over();
    }
}

static SITE void *timed(size_t size)
{
    return seen = malloc(size);
}

/* Each second one block is kept for good, one for 2 s and one for 30 s. */
static void age(int seconds)
{
    void *brief[2] = {0}, *longer[30] = {0};
    for (int second = 0; second < seconds; second++) {
        fake_seconds = second;
        free(brief[second % 2]);
        free(longer[second % 30]);
        timed(16);
        brief[second % 2] = timed(200);
        longer[second % 30] = timed(3000);
    }
}

static SITE char *mapped(size_t size)
{
    return seen = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    int amount = (int)strtol(words[2], NULL, 10);
    if (strcmp(words[1], "mix") == 0)
        mix(amount);
    if (strcmp(words[1], "age") == 0)
        age(amount);
    if (strcmp(words[1], "map") == 0) {
        mapped(1 << 20);
        munmap(mapped(8 << 20), 3 << 20);
    }
    return 0;
}
