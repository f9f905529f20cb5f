/* Touching a mapped file raises SIGBUS once someone has truncated it, or when its disk is full. The
 * kernel, asked to make the same copy, returns an error instead. Takes no lock. */
#ifndef PRELOAD_GUARD_H
#define PRELOAD_GUARD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Fills the places in order with consecutive bytes. Either side may be a mapped file. */
bool guarded_copy(const struct iovec *places, size_t count, const void *bytes);

/* Call it for each sample's store. A guarded copy costs more than the rest of a sample, so it is
 * left out while samples keep coming at over 10,000 a second. `now` is in microseconds. */
bool guard_is_affordable(uint64_t now);

/* Once in each process. */
void guard_start(void);

#endif
