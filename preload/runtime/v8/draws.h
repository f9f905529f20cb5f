/* Which byte of a room is the sampled one. Optimized code may give the end of its room back, and
 * the next room then overlaps it, so a byte picked at random would count those bytes twice.
 *
 * Each of V8's spaces counts down by itself, and a step tells only the bytes since that space's
 * last room began. So the draws are kept, and the one that ends inside the new room is its own. */
#ifndef PRELOAD_V8_DRAWS_H
#define PRELOAD_V8_DRAWS_H

#include <stddef.h>
#include <stdint.h>

/* One observer's. All zeros is an empty one. */
struct draws {
    uint64_t ends[16]; /* more than there are spaces */
    size_t place, unmatched;
    size_t room_size;
};

/* At each step. Returns the byte's offset, or the size if that is not known. */
size_t draws_match(struct draws *draws, size_t bytes_since, size_t size);

/* The draw that follows that step. */
void draws_add(struct draws *draws, uint64_t bytes);

#endif
