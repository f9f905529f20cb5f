/* Tidies a stack before it becomes a path: a runtime's inner frames mean nothing to its users.
 * To add a runtime, write a `fold_rule` in a file of its own and list it in fold.c. */
#ifndef PROFILE_FOLD_H
#define PROFILE_FOLD_H

#include "report/base/text.h"
#include "report/profile/profile.h"

struct fold_step {
    uint32_t frame;      /* index into profile.frames, or NONE for a made-up step */
    const char *made_up; /* its name, such as "[V8]", which must outlive the view; else NULL */
};

/* A stack's frames, root first, with inlined ones spelled out and the allocator's dropped. */
struct fold_stack {
    const struct profile *profile;
    const struct stack *stack;
    ARRAY(struct fold_step) steps;
};

/* May drop, replace or add steps. It sees every stack, so it should leave others' alone quickly. */
typedef void fold_rule(struct fold_stack *stack);

fold_rule fold_node, fold_jvm, fold_python;

/* Applies every rule. Not called under --all-frames. */
void fold_runtimes(struct fold_stack *stack);

/* The list ends with NULL, or is NULL. */
static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++) {
        if (text[0] == (*prefixes)[0] && starts_with(text, *prefixes))
            return true;
    }
    return false;
}

/* NULL for a made-up step. */
static inline const struct function *fold_function(const struct fold_stack *stack, size_t step)
{
    uint32_t frame = stack->steps.items[step].frame;
    const struct profile *profile = stack->profile;
    return frame == NONE ? NULL : &profile->functions.items[profile->frames.items[frame].function];
}

#endif
