/* The stacks that glibc maps for threads, as part of the mmap heap. Each is charged to the caller
 * of pthread_create, and lives until its thread has both ended and been joined or detached.
 * Safe from any thread. These enter the profiler themselves, and keep errno. */
#ifndef PRELOAD_THREADS_H
#define PRELOAD_THREADS_H

#include "preload/record/recorder.h"

#include <pthread.h>

/* Once in each process. */
void threads_start(void);

/* Once the recording has stopped. */
void threads_release(void);

/* From the constructor. Until then, and if this cannot be done safely, no thread is recorded. */
void threads_follow(void);

/* A thread on its way, known to its creator and to itself. */
struct launch;

struct thread_start {
    void *routine, *argument;
};

/* Returns NULL if the thread is not to be recorded. */
struct launch *thread_launch(const pthread_attr_t *attributes, struct thread_start start,
                             pthread_t *result);

/* For the real call to set. `*result` gets it before the thread's own code runs, which may both
 * read that variable and free it. */
pthread_t *launch_thread(struct launch *launch);

/* In the creator. */
void thread_launched(struct launch *launch, bool was_made);

/* In the new thread. */
struct thread_start thread_arrived(struct launch *launch);

/* Tells a thread from a later one on the same stack. Take it before the join. */
struct thread_ticket {
    pthread_t thread;
    uint64_t serial;
};

struct thread_ticket thread_ticket(pthread_t thread);
void thread_joined(struct thread_ticket ticket);
void thread_detached(struct thread_ticket ticket);

#endif
