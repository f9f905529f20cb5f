/* Numbers the objects of a dump. An object's id is its address, so one bit for each 8 bytes of the
 * heap says where objects begin, and an object's number is the count of the bits before its own.
 * That takes about a byte an object. All zeros is an empty one. */
#ifndef HOLDERS_JVM_ADDRESSES_H
#define HOLDERS_JVM_ADDRESSES_H

#include "report/base/array.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_OBJECT UINT32_MAX

enum { LEAST_ALIGNMENT = 8, CHUNK_WORDS = 32, CHUNK_BYTES = CHUNK_WORDS * 64 * LEAST_ALIGNMENT };

struct chunk {
    uint64_t start;
    uint32_t first;               /* the number of its first object */
    uint16_t before[CHUNK_WORDS]; /* its objects before each word's */
    uint64_t words[CHUNK_WORDS];
};

struct addresses {
    ARRAY(struct chunk) chunks;
    uint32_t *slots; /* a hash table of chunks' indexes, plus 1 */
    size_t slot_count;
    struct chunk *last; /* that was found */
    uint64_t count, bits_used;
};

/* The address is aligned. */
void addresses_add(struct addresses *addresses, uint64_t address);

/* After the last one is added, and before any is found. */
void addresses_number(struct addresses *addresses);

uint32_t addresses_find(struct addresses *addresses, uint64_t address);

/* From an object to the next, or 0 if there is none nearby. */
uint32_t addresses_gap(struct addresses *addresses, uint64_t address);

void addresses_free(struct addresses *addresses);

#endif
