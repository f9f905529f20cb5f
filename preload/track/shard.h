/* One shard of the live table: samples of the malloc heap, by address. All zeros is an empty one.
 * Takes no lock.
 *
 *   buckets  [ 0 | 3 | 1 | 0 | ... ]     the number of a chain's first entry
 *   entries  [ - | 1 | 2 | 3 | ... ]     in the order in which they were first needed
 *
 * Blocks that are neighbours in memory tend to be allocated together and freed together. So they
 * get neighbouring buckets and neighbouring entries, and a million samples cost few cache misses.
 * Growing copies no entry. */
#ifndef PRELOAD_SHARD_H
#define PRELOAD_SHARD_H

#include "format/beacon.h"
#include "preload/base/hash.h"
#include "preload/record/recorder.h"

enum { SHARD_BITS = 6, SHARD_COUNT = 1 << SHARD_BITS, STRIP_BITS = 10, FILTER_BITS = 17 };

/* Memory is dealt out in strips of a KiB, modulo 128 MiB. */
static inline uint32_t strip_of(uintptr_t address)
{
    enum { DROPPED_BITS = 32 - STRIP_BITS - FILTER_BITS };
#ifdef __x86_64__
    /* Two instructions, where the compiler would copy, shift and mask. */
    uint32_t raised;
    __asm__("imul %2, %k1, %0" : "=r"(raised) : "r"(address), "i"(1 << DROPPED_BITS) : "cc");
#else
    uint32_t raised = (uint32_t)address << DROPPED_BITS;
#endif
    return raised >> (STRIP_BITS + DROPPED_BITS);
}

/* Each round of the deal starts at another shard, or blocks with a wide alignment would all meet in
 * one. */
static inline unsigned shard_number(uintptr_t address)
{
    uint32_t strip = strip_of(address);
    return (strip + short_fibonacci_hash(strip >> SHARD_BITS, SHARD_BITS)) % SHARD_COUNT;
}

/* Returns false when there is no memory. The address must not be there already. */
bool shard_add(struct shard *shard, uintptr_t address, const struct sample *sample);

/* Moves the address's sample into *sample. Returns false if it has none. */
bool shard_take(struct shard *shard, uintptr_t address, struct sample *sample);

/* For walking: the address of an entry from 1 to `last`, or 0 if the entry is spare. */
uintptr_t shard_address(const struct shard *shard, uint32_t number);

void shard_release(struct shard *shard);

#endif
