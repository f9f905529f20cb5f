/* A call stack on its way into the recording. */
#ifndef PRELOAD_STACK_H
#define PRELOAD_STACK_H

#include "format/records.h"

enum { STACK_DEPTH_LIMIT = 384 };

/* A module's number above a 48-bit return address, or NAMED_FRAMES above a name's number. */
typedef uint64_t frame_t;

enum { FRAME_ADDRESS_BITS = 48, NO_MODULE = 0, NAMED_FRAMES = 0xffff };

/* Stands for the frames, if any, between code without unwind tables and a caller found by scanning.
 */
#define GAP_FRAME UINT64_MAX

static inline frame_t frame_of(unsigned module, uint64_t address)
{
    return (uint64_t)module << FRAME_ADDRESS_BITS | address;
}

/* NO_MODULE for generated code. */
static inline unsigned frame_module(frame_t frame)
{
    return frame >> FRAME_ADDRESS_BITS;
}

static inline uintptr_t frame_address(frame_t frame)
{
    return frame & ((1ULL << FRAME_ADDRESS_BITS) - 1);
}

struct stack {
    enum heap heap;
    unsigned flags;   /* STACK_CUT, and why */
    const char *type; /* the allocated class, or NULL */
    bool in_signal_handler;
    uint8_t place; /* in the pool */
    size_t depth, guess_count;
    frame_t frames[STACK_DEPTH_LIMIT]; /* leaf first */

    /* The frames that were left by their frame pointers, as those of generated code are. */
    struct guess {
        size_t frame; /* its index, as the stack was taken */
        uintptr_t frame_pointer;
    } guesses[STACK_DEPTH_LIMIT];
};

/* A stack is too large for a small thread's own, so it is borrowed. It comes empty.
 * Returns NULL when there is no memory. */
struct stack *stack_borrow(enum heap heap);
void stack_return(struct stack *stack);

/* Unmaps the ones that are not borrowed. */
void stacks_release(void);

/* In a forked child. */
void stacks_reset(void);

/* Adds a frame at the root end. Returns false, and marks the stack as cut, if it is full. */
static inline bool stack_push(struct stack *stack, frame_t frame)
{
    if (stack->depth == STACK_DEPTH_LIMIT) {
        stack->flags |= STACK_CUT;
        return false;
    }
    stack->frames[stack->depth++] = frame;
    return true;
}

#endif
