/* Threads that move pointers about, and allocate and free, all the time. Nothing is ever lost.
 * At any moment the only pointer to a block may be in the table or in a thread's register. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 1 << 20, BLOCKS = 1 << 14, THREADS = 4 };

static void **table;

static void *shuffle(void *seed_value)
{
    unsigned seed = (unsigned)(size_t)seed_value;
    void *in_hand = NULL;
    for (;;) {
        in_hand = __atomic_exchange_n(&table[rand_r(&seed) % SLOTS], in_hand, __ATOMIC_RELAXED);
        if (!in_hand)
            continue;
        size_t size = 1 + rand_r(&seed) % (rand_r(&seed) % 1000 ? 2000 : 300000);
        if (size % 3 == 0) {
            free(in_hand);
            in_hand = malloc(size);
        } else if (size % 3 == 1) {
            in_hand = realloc(in_hand, size); /* NOLINT(bugprone-suspicious-realloc-usage) */
        }
    }
    return NULL;
}

static void *churn(void *unused)
{
    for (unsigned seed = 1;;) {
        void *volatile blocks[64];
        for (int i = 0; i < 64; i++)
            blocks[i] = malloc(1 + rand_r(&seed) % (i % 2 ? 100 : 3000));
        for (int i = 0; i < 64; i++)
            free(blocks[i * 5 % 64]);
    }
    return unused;
}

int main(void)
{
    table = calloc(SLOTS, sizeof *table);
    for (size_t i = 0; i < BLOCKS; i++)
        table[i * (SLOTS / BLOCKS)] = malloc(100);
    pthread_t thread;
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&thread, NULL, i % 2 ? churn : shuffle, (void *)i);
    puts("ready");
    fflush(stdout);
    pause();
}
