/* One process of a profile, as if its file had been read alone. An excerpt has only the stacks and
 * functions of that process, so that analysing each of many takes no longer than analysing all. */
#ifndef PROFILE_EXCERPT_H
#define PROFILE_EXCERPT_H

#include "report/profile/profile.h"

struct excerpt {
    struct profile profile; /* it starts without warnings, and borrows what it has not renumbered */
    /* The key of each of its items is that item's index in the whole profile. */
    struct map stacks, locations, functions;
    struct arena stack_locations;
};

/* `whole` must be symbolized, and outlive the excerpt. */
void excerpt_make(struct excerpt *excerpt, const struct profile *whole, uint32_t process);
void excerpt_free(struct excerpt *excerpt);

static inline uint32_t excerpt_whole_stack(const struct excerpt *excerpt, uint32_t stack)
{
    return *(const uint32_t *)excerpt->stacks.keys.items[stack].bytes;
}

#endif
