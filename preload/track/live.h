/* The sampled blocks that have not been freed, by address. Safe from any thread.
 *
 * A filter stands before the exact table: one counter for each KiB of addresses, modulo 4 GiB.
 * Neighbouring blocks share its cache lines, and only pages that hold a sample become resident.
 * Behind it a second, by a hash of the exact address, spares a sample's busy neighbours the lock.
 */
#ifndef PRELOAD_LIVE_H
#define PRELOAD_LIVE_H

#include "preload/base/compiler.h"
#include "preload/track/shard.h"

enum { FILTER_SIZE = 1 << (32 - STRIP_BITS), FINE_FILTER_BITS = 11 };

extern HIDDEN struct filters {
    uint8_t coarse[FILTER_SIZE];
    uint8_t fine[SHARD_COUNT][1 << FINE_FILTER_BITS];
} live_filters;

static inline uint32_t filter_index(const void *block)
{
    return (uint32_t)(uintptr_t)block >> STRIP_BITS;
}

/* The whole fast path of free. False means that the block is surely not sampled. */
static inline bool live_may_hold(const void *block)
{
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
    /* The compiler will not fold an atomic load into the comparison. */
    bool counted;
    __asm__("cmpb $0, %1" : "=@ccne"(counted) : "m"(live_filters.coarse[filter_index(block)]));
    return counted;
#else
    return LOAD_RELAXED(live_filters.coarse[filter_index(block)]) != 0;
#endif
}

/* The same, but seldom wrong. */
bool live_probably_holds(const void *block);

/* Once in each process. */
void live_start(bool inherited);

enum insertion { INSERTED, REPLACED, NOT_INSERTED };

/* Some frees bypass us, so the address may be there still: its sample then comes back in *sample.
 */
enum insertion live_insert(const void *block, struct sample *sample);

/* Moves the block's sample into *sample. Returns false if the block was not sampled. */
bool live_take(const void *block, struct sample *sample);

#endif
