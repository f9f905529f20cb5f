/* Decides which stack of the recording a sample is charged to. Takes no lock.
 *
 * A recording has room for only so many stacks, and a program may make new ones for ever. So the
 * room is shared out:
 *
 * - A stack that was seen before under another thread name or other labels may take half of it.
 *   After that such a sample keeps its frames, and loses the name and the labels' values.
 * - When it is all used, a new stack is a candidate. Its samples go to "other", and its live bytes
 *   are counted, in a table by its hash. Once it holds enough, it is defined from a reserve. Enough
 *   doubles as the reserve is spent, so there is always room for a stack that holds the most.
 *   Its innermost frames are a candidate too, for a leak whose callers are never the same twice. */
#ifndef PRELOAD_CATALOG_H
#define PRELOAD_CATALOG_H

#include "preload/record/definitions.h"

/* Where a sample's bytes are counted for its candidates, each plus one; or zeros. */
struct candidacy {
    uint16_t whole, innermost;
};

void catalog_start(void);
void catalog_release(void);

/* Needs no lock at all. */
uint64_t catalog_hash(const struct stack *stack);

/* The number for this stack in the calling thread, with its name and labels. Returns 0 if the
 * recording has stopped. */
uint32_t catalog_stack(const struct stack *stack, uint64_t hash, uint64_t bytes,
                       struct candidacy *candidacy);

/* When the sample is freed. */
void catalog_withdraw(struct candidacy candidacy, uint64_t bytes);

frame_t catalog_named_frame(const struct frame_name *name);

uint32_t catalog_stack_count(void);

#endif
