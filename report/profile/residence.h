/* Which share of each stack's live bytes is resident.
 *
 * A stack has the share that was last seen in its pages. Small blocks and a collector's objects are
 * always written, and large ones that nobody has probed are taken to be, as far as the kernel's
 * count allows. The allocator's own mappings have none: their pages are those of its blocks. */
#ifndef PROFILE_RESIDENCE_H
#define PROFILE_RESIDENCE_H

#include "format/extents.h"
#include "report/profile/profile.h"

struct stack_residence {
    uint32_t stack;
    bool is_doubtful;
    double live, objects;
    double share; /* from 0 to 1 */

    double seen, resident;
    double own_share, outside_share; /* NAN if there is none */
};

/* Follows one process through time. */
struct residence {
    ARRAY(struct stack_residence) stacks; /* those that have allocated or been seen */
    /* The places there of the mappings, and of those that have had large blocks or been seen. The
     * others, which may be millions, have a share of 1. */
    ARRAY(uint32_t) doubtful;
    double live[HEAP_COUNT];

    const struct profile *profile;
    const struct process *process;
    uint32_t *place_plus_one; /* for each of the profile's stacks */
    ARRAY(uint32_t) overridden;
    size_t ticks, sightings, readings; /* how many are behind it */
    double last_change;
};

struct residence residence_open(const struct profile *profile, const struct process *process);

/* Moves on to a time of the process's own, no earlier than the last. */
void residence_advance(struct residence *residence, double time);

void residence_close(struct residence *residence);

static inline bool has_small_blocks(const struct stack_residence *stack)
{
    return stack->live < stack->objects * SMALLEST_BLOCK_EXTENT;
}

static inline double absent_bytes(const struct stack_residence *stack)
{
    return stack->live > 0 ? stack->live * (1 - stack->share) : 0;
}

/* Whether anyone has looked at its pages. */
bool process_has_residence(const struct process *process);

bool is_thread_stack(const struct stack *stack);

#endif
