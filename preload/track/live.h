/* The sampled blocks that have not been freed, by address. Safe from any thread.
 *
 * A filter stands before the exact table: one counter for each KiB of addresses, modulo 4 GiB.
 * Neighbouring blocks share its cache lines, and only pages that hold a sample become resident. */
#ifndef PRELOAD_LIVE_H
#define PRELOAD_LIVE_H

#include "preload/base/compiler.h"
#include "preload/record/recorder.h"

enum { FILTER_SHIFT = 10, FILTER_SIZE = 1 << (32 - FILTER_SHIFT) };

extern HIDDEN uint8_t live_filter[FILTER_SIZE];

static inline uint32_t filter_index(const void *block)
{
    return (uint32_t)(uintptr_t)block >> FILTER_SHIFT;
}

/* The whole fast path of free. False means that the block is surely not sampled. */
static inline bool live_may_hold(const void *block)
{
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
    /* The compiler will not fold an atomic load into the comparison. */
    bool counted;
    __asm__("cmpb $0, %1" : "=@ccne"(counted) : "m"(live_filter[filter_index(block)]));
    return counted;
#else
    return LOAD_RELAXED(live_filter[filter_index(block)]) != 0;
#endif
}

/* Once in each process. */
void live_start(bool inherited);

enum insertion { INSERTED, REPLACED, NOT_INSERTED };

/* Some frees bypass us, so the address may be there still: its sample then comes back in *sample.
 */
enum insertion live_insert(const void *block, struct sample *sample);

/* Moves the block's sample into *sample. Returns false if the block was not sampled. */
bool live_take(const void *block, struct sample *sample);

#endif
