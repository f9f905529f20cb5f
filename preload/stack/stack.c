#include "preload/stack/stack.h"

#include "preload/base/compiler.h"
#include "preload/base/pages.h"

enum { POOLED_STACKS = 64 };

static struct stack pool[POOLED_STACKS];
static uint64_t borrowed; /* a bit for each */

static struct stack *take_from_pool(void)
{
    uint64_t taken = LOAD_RELAXED(borrowed);
    while (taken != UINT64_MAX) {
        int index = __builtin_ctzll(~taken);
        if (__atomic_compare_exchange_n(&borrowed, &taken, taken | 1ULL << index, true,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return &pool[index];
    }
    return NULL;
}

struct stack *stack_borrow(enum heap heap)
{
    struct stack *stack = take_from_pool();
    if (unlikely(!stack) && !(stack = pages_get(sizeof *stack)))
        return NULL;
    memset(stack, 0, offsetof(struct stack, frames));
    stack->heap = heap;
    return stack;
}

void stack_return(struct stack *stack)
{
    uintptr_t offset = (uintptr_t)stack - (uintptr_t)pool;
    if (likely(offset < sizeof pool))
        __atomic_and_fetch(&borrowed, ~(1ULL << offset / sizeof *stack), __ATOMIC_RELEASE);
    else
        pages_release(stack, sizeof *stack);
}

void stacks_reset(void)
{
    borrowed = 0;
}
