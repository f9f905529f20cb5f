/* A pool's block is charged to the function that asked the pool for it, as malloc's is. */
#include "report/profile/fold.h"
#include "report/profile/origin.h"

#include <fnmatch.h>

static const struct function *leaf_of(const struct fold_stack *stack)
{
    return stack->steps.count > 1 ? fold_function(stack, stack->steps.count - 1) : NULL;
}

static bool leaf_is(const struct fold_stack *stack, const char *pattern)
{
    return leaf_of(stack) &&
           fnmatch(pattern, leaf_of(stack)->name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The function that reports is the allocator, unless that was inlined into its caller and there is
 * no debug information to say so, or the program reports where it uses a block. So its name
 * decides. One with another name is left to the test for wrappers in owner.c. */
void fold_pool(struct fold_stack *stack)
{
    while (leaf_is(stack, "?(*::)heapprof@(_pool_|::)*"))
        stack->steps.count--;
    if (leaf_is(stack,
                "@(*@(alloc|memory_resource)*|*@(pool|arena|slab|bump|region|zone|free?(_)list)"
                "*@(::|_)*|*@(pool|arena|slab|bump|region|zone|free?(_)list)@(new|get|take|push)*|"
                "bump|carve)"))
        stack->steps.count--;
    while (leaf_of(stack) && is_allocator_function(stack->profile, leaf_of(stack)))
        stack->steps.count--;
}
