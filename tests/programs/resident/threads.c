/* Makes threads in every way, each with a stack of 1 MiB, and prints a new thread's depth of calls.
 * Only `never_ends` and `never_joined` leave any behind. argv[1] is the pause between rounds. */
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

#define SITE __attribute__((noipa, unused)) static void

enum { ROUNDS = 100, STACK_SIZE = 1 << 20, USED = 128 << 10 };

static sem_t finished;
static pthread_key_t later_key;

static void *nothing(void *argument)
{
    return argument;
}

static void *deep_and_endless(void *unused)
{
    char used[USED];
    memset(used, 1, sizeof used);
    sem_post(&finished);
    for (;;)
        __asm__ volatile("" : : "r"(used), "r"(pause()) : "memory");
    return unused;
}

/* From the second round of destructors, so that the thread has done all that it will. */
static void report_end(void *round)
{
    if (round == &later_key)
        pthread_setspecific(later_key, &finished);
    else
        sem_post(&finished);
}

static void *reports_end(void *unused)
{
    pthread_setspecific(later_key, &later_key);
    pthread_exit(unused);
}

static void *detaches_itself(void *own)
{
    if (!pthread_equal(*(pthread_t *)own, pthread_self()))
        abort();
    pthread_detach(*(pthread_t *)own);
    free(own);
    return reports_end(NULL);
}

static int seven(void *unused)
{
    (void)unused;
    return 7;
}

static void *print_depth(void *unused)
{
    void *frames[16];
    printf("%d\n", backtrace(frames, 16));
    return unused;
}

SITE never_ends(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, deep_and_endless, NULL);
    pthread_detach(thread);
    sem_wait(&finished);
}

SITE never_joined(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, reports_end, NULL);
    sem_wait(&finished);
}

SITE joined(void)
{
    pthread_t one, two;
    void *result;
    pthread_create(&one, NULL, nothing, &result);
    pthread_create(&two, NULL, nothing, NULL);
    if (pthread_join(one, &result) != 0 || result != &result)
        abort();
    while (pthread_tryjoin_np(two, NULL) != 0)
        sched_yield();
}

SITE detached(void)
{
    pthread_attr_t attributes;
    pthread_t thread, *own = malloc(sizeof *own);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_create(&thread, &attributes, reports_end, NULL);
    void *volatile same = own; /* the new thread reads what libc stores there */
    pthread_create(own, NULL, detaches_itself, same);
    pthread_create(&thread, NULL, reports_end, NULL);
    for (int i = 0; i < 3; i++)
        sem_wait(&finished);
    pthread_detach(thread);
}

SITE of_c11(void)
{
    thrd_t thread;
    int result;
    if (thrd_create(&thread, seven, NULL) != thrd_success ||
        thrd_join(thread, &result) != thrd_success || result != 7)
        abort();
}

SITE on_own_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, malloc(STACK_SIZE), STACK_SIZE);
    pthread_create(&thread, &attributes, print_depth, NULL);
    pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    pthread_attr_t defaults;
    pthread_t thread;
    pthread_attr_init(&defaults);
    pthread_attr_setstacksize(&defaults, STACK_SIZE);
    pthread_setattr_default_np(&defaults);
    pthread_key_create(&later_key, report_end);
    sem_init(&finished, 0, 0);
    pthread_create(&thread, NULL, print_depth, NULL);
    pthread_join(thread, NULL);
    on_own_stack();
    for (int round = 0; round < ROUNDS; round++) {
        never_ends();
        never_joined();
        joined();
        detached();
#ifndef WITHOUT_C11 /* which the sanitizers do not know */
        of_c11();
#endif
        usleep(count > 1 ? strtol(arguments[1], NULL, 10) : 0);
    }
}
