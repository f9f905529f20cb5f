/* The sampled blocks that have not been freed, by address. Safe from any thread.
 *
 * A filter stands before the exact table: one counter for each KiB of addresses, modulo 128 MiB.
 * Neighbouring blocks share its cache lines. Behind it a second, by a hash of the exact address,
 * spares a sample's busy neighbours the lock, and grows once for a heap of gigabytes. */
#ifndef PRELOAD_LIVE_H
#define PRELOAD_LIVE_H

#include "preload/base/compiler.h"
#include "preload/track/shard.h"

extern HIDDEN uint8_t live_filter[1 << FILTER_BITS];

/* The whole fast path of free. False means that the block is surely not sampled. */
static inline bool live_may_hold(const void *block)
{
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
    /* The compiler will not fold an atomic load into the comparison. */
    bool counted;
    __asm__("cmpb $0, %1" : "=@ccne"(counted) : "m"(live_filter[strip_of((uintptr_t)block)]));
    return counted;
#else
    return LOAD_RELAXED(live_filter[strip_of((uintptr_t)block)]) != 0;
#endif
}

/* Of any filter. One that fills up stays full. */
static inline void change_counter(uint8_t *counter, int change)
{
    if (*counter != UINT8_MAX)
        STORE_RELAXED(*counter, (uint8_t)(*counter + change));
}

/* Like live_may_hold, but seldom wrong. */
bool live_probably_holds(const void *block);

/* Once in each process. */
void live_start(bool inherited);

/* Once the recording has stopped. */
void live_release(void);

enum insertion { INSERTED, REPLACED, NOT_INSERTED };

/* Some frees bypass us, so the address may be there still: its sample then comes back in *sample.
 */
enum insertion live_insert(const void *block, struct sample *sample);

/* Moves the block's sample into *sample. Returns false if the block was not sampled. */
bool live_take(const void *block, struct sample *sample);

/* Under a lock. The samples have only their weights, stacks and heaps. */
void live_each(void (*visit)(uintptr_t address, const struct sample *sample));

#endif
