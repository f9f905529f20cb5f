/* A set of address ranges that do not overlap, in order. Takes no lock.
 * A pointer to a range lasts until the next insertion. */
#ifndef PRELOAD_RANGES_H
#define PRELOAD_RANGES_H

#include "preload/record/recorder.h"

struct range {
    uintptr_t start, end; /* may be narrowed in place */
    struct sample sample; /* its stack is 0 while the range is only reserved */
    bool by_allocator, is_shared;
};

/* Once in each process. */
void ranges_start(void);
void ranges_release(void);

/* The lowest range that ends above the address, or NULL. */
struct range *range_ending_after(uintptr_t address);

/* Returns false when there is no memory, or there are a million already. */
bool range_insert(struct range range);

void range_remove(uintptr_t start);

#endif
