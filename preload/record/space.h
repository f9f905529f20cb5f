/* Which parts of the file are free for blocks. Hands out the lowest place that fits, so that the
 * file stays short. Sizes are rounded up to BLOCK_ALIGNMENT. Takes no lock. */
#ifndef PRELOAD_SPACE_H
#define PRELOAD_SPACE_H

#include <stdint.h>

void space_start(uint64_t first_free);

/* Returns the offset, or 0 if nothing fits below `limit`. */
uint64_t space_take(uint64_t size, uint64_t limit);

/* Takes a place behind all the others. */
uint64_t space_take_last(uint64_t size);

void space_give_back(uint64_t offset, uint64_t size);

/* Counts the header and the journal too. */
uint64_t space_used(void);

#endif
