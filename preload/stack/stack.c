#include "preload/stack/stack.h"

#include "preload/base/compiler.h"
#include "preload/base/inherited.h"
#include "preload/stack/libunwind.h"

/* The first ones are there even when the host has used up its address space. */
enum { POOLED_STACKS = 64, STATIC_STACKS = 2, UNPOOLED = POOLED_STACKS };

static struct stack first[STATIC_STACKS];
static struct stack *pool[POOLED_STACKS] = {&first[0], &first[1]}; /* mapped when first needed */
static uint64_t borrowed;                                          /* a bit for each */

static unsigned take_place(void)
{
    uint64_t taken = LOAD_RELAXED(borrowed);
    while (taken != UINT64_MAX) {
        unsigned place = __builtin_ctzll(~taken);
        if (__atomic_compare_exchange_n(&borrowed, &taken, taken | 1ULL << place, true,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return place;
    }
    return UNPOOLED;
}

static void leave_place(unsigned place)
{
    __atomic_and_fetch(&borrowed, ~(1ULL << place), __ATOMIC_RELEASE);
}

static COLD struct stack *new_stack(unsigned place)
{
    struct stack *stack = map_inherited(sizeof *stack);
    if (place != UNPOOLED && !(pool[place] = stack))
        leave_place(place);
    return stack;
}

struct stack *stack_borrow(enum heap heap)
{
    unsigned place = take_place();
    struct stack *stack = likely(place != UNPOOLED) ? pool[place] : NULL;
    if (unlikely(!stack) && !(stack = new_stack(place)))
        return NULL;
    memset(stack, 0, offsetof(struct stack, frames));
    stack->heap = heap;
    stack->place = place;
    return stack;
}

void stack_return(struct stack *stack)
{
    if (likely(stack->place != UNPOOLED))
        leave_place(stack->place);
    else
        unmap_inherited(stack, sizeof *stack);
}

void stacks_release(void)
{
    for (unsigned place = STATIC_STACKS; place < POOLED_STACKS; place++) {
        if (__atomic_fetch_or(&borrowed, 1ULL << place, __ATOMIC_ACQUIRE) & 1ULL << place)
            continue;
        /* Forgotten first, since a fork may come between the two. */
        struct stack *stack = __atomic_exchange_n(&pool[place], NULL, __ATOMIC_SEQ_CST);
        if (stack)
            unmap_inherited(stack, sizeof *stack);
        leave_place(place);
    }
}

void stacks_reset(void)
{
    borrowed = 0;
    libunwind_forked();
}
