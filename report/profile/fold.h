/* Tidies a stack before it becomes a path: a runtime's inner frames mean nothing to its users.
 * To add a runtime, write a `fold_rule` and a `fold_sign` in a file of their own and list them in
 * fold.c. */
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

/* May drop, replace or add steps. It sees each stack that has its sign, or is of a runtime's heap.
 */
typedef void fold_rule(struct fold_stack *stack);

/* Whether a stack through this function may be the runtime's. */
typedef bool fold_sign(const struct profile *profile, const struct function *function);

fold_rule fold_node, fold_jvm, fold_python, fold_pool;
fold_sign is_sign_of_node, is_sign_of_jvm, is_sign_of_python;

/* Stands for Python's import machinery, and owns what it loads beneath the user's last function. */
#define PYTHON_IMPORT "[import]"

/* Ends the stack of a mapping that V8 made for a buffer, and not for its heap. */
#define V8_BUFFER_MAPPING "[WebAssembly or resizable buffer]"

/* For each frame, a bit for each runtime whose sign it is. The caller frees it. */
uint8_t *runtimes_of(const struct profile *profile);

/* Applies the rules, given those bits of all the stack's frames. Not called under --all-frames. */
void fold_runtimes(struct fold_stack *stack, unsigned runtimes);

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

/* The file name of a native function's module; else "". Takes NULL. */
static inline const char *module_name_of(const struct profile *profile,
                                         const struct function *function)
{
    bool has_module = function && function->module != NONE;
    return has_module ? file_name_of(profile->modules.items[function->module].path) : "";
}

#endif
