/* Touching a mapped file raises SIGBUS once someone has truncated it, or when its disk is full. The
 * kernel, asked to make the same copy, returns an error instead. But that costs more than the rest
 * of a sample, so while samples keep coming at over 1,000 a second they are stored directly, and
 * the signal is caught. Takes no lock. */
#ifndef PRELOAD_GUARD_H
#define PRELOAD_GUARD_H

#include "preload/record/file.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Fills each place from its source, in order. Either side may be a mapped file. */
bool guarded_copy(const struct iovec *places, const struct iovec *sources, size_t count);

/* Call it for each sample's store. `now` is in microseconds. */
bool guard_allows_direct_store(uint64_t now);

/* Whether a direct store has met a truncated file. The mapping is then anonymous memory. */
bool guard_has_caught(void);

/* Once in each process, with where its file will be mapped. */
void guard_start(const struct file_mapping *mapping);

#endif
