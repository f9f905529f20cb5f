/* The library holds no descriptor between samples, and opens files only on an errand.
 *
 * A descriptor that is open even for a moment takes the number that another thread was about to
 * get, and goes into the child if that thread forks. So in a host that has other threads, or no
 * descriptor to spare, the work is done by a thread that lasts as long as the errand and has a
 * table of descriptors to itself. It borrows the caller's stack and thread-local storage. */
#ifndef PRELOAD_ERRAND_H
#define PRELOAD_ERRAND_H

#include <stdbool.h>
#include <stddef.h>

/* Closes what it opens. If its first open fails with -EMFILE, it returns that, and is run again. */
typedef long errand_work(void *argument);

/* Returns what the work does. Errands may nest. */
long run_errand(errand_work *work, void *argument);

/* Reads the start of a file on an errand, or else gives "". */
void read_excerpt(const char *path, char *text, size_t size);

/* Whether the running code is on a thread that the host did not make. */
bool errand_has_own_thread(void);

/* In a forked child, before it can have started a thread. */
void errands_forked(void);

/* False only if the host surely has no thread but this one. */
bool host_may_have_other_threads(void);

#endif
