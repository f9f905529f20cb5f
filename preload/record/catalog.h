/* Numbers the strings, modules, frames and stacks, and defines each in the recording when it is
 * first seen. It remembers only their hashes. Takes no lock. */
#ifndef PRELOAD_CATALOG_H
#define PRELOAD_CATALOG_H

#include "preload/stack/stack.h"

struct frame_name {
    const char *function;
    const char *file;      /* or NULL */
    uint32_t line, column; /* from 1; 0 if unknown */
    enum language language;
};

void catalog_start(void);
void catalog_release(void);

/* The number of this stack in the calling thread, with its name and labels. Past the limit it is
 * that of the heap's "other". Returns 0 if the recording has stopped. */
uint32_t catalog_stack(const struct stack *stack);

/* Returns 0 past the limit. */
uint32_t catalog_named_frame(const struct frame_name *name);

uint32_t catalog_stack_count(void);

#endif
