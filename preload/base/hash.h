/* A 64-bit hash, good enough to stand for what it hashes: among a million stacks, the chance that
 * any two share one is 3 in 100 million. */
#ifndef PRELOAD_HASH_H
#define PRELOAD_HASH_H

#include <stdint.h>
#include <string.h>

/* The fractional parts of these numbers, in 64 bits. */
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL
#define PI_DIGITS 0x243f6a8885a308d3ULL

static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word ^ PI_DIGITS) * GOLDEN_RATIO;
    return (uint64_t)product + (uint64_t)(product >> 64);
}

/* Two words for the price of one. Neither may be PI_DIGITS or the hash so far, as no address is. */
static inline uint64_t hash_add_two(uint64_t hash, uint64_t first, uint64_t second)
{
    unsigned __int128 product = (unsigned __int128)(first ^ PI_DIGITS) * (second ^ hash);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A place in a table of 2^bits. Cheaper, and it spreads keys that are evenly spaced. */
static inline uint64_t fibonacci_hash(uint64_t key, unsigned bits)
{
    return key * GOLDEN_RATIO >> (64 - bits);
}

/* The same of the key's lower half, with no constant to keep in a register. */
static inline uint32_t short_fibonacci_hash(uint32_t key, unsigned bits)
{
    return key * (uint32_t)(GOLDEN_RATIO >> 32) >> (32 - bits);
}

static inline uint64_t hash_add_bytes(uint64_t hash, const char *text, size_t size)
{
    hash = hash_add(hash_add(hash, 0), size);
    for (size_t done = 0; done < size; done += sizeof hash) {
        uint64_t word = 0;
        if (size - done >= sizeof word)
            memcpy(&word, text + done, sizeof word);
        else
            memcpy(&word, text + done, size - done);
        hash = hash_add(hash, word);
    }
    return hash;
}

/* NULL counts as "". */
static inline uint64_t hash_add_text(uint64_t hash, const char *text)
{
    return hash_add_bytes(hash, text, text ? strlen(text) : 0);
}

#endif
