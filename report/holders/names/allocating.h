/* Which function allocated a sample, by the number of its stack in the target's own recording. */
#ifndef HOLDERS_ALLOCATING_H
#define HOLDERS_ALLOCATING_H

#include "report/holders/graph/holders.h"
#include "report/holders/memory/target.h"
#include "report/symbols/symbolize.h"

struct native_options {
    struct symbol_options symbols;
    const char *own, *not_own; /* as in a selection, for the allocating functions */
};

/* If the recording cannot be read, it leaves a note, and no stack has a function. */
struct allocating *allocating_open(struct holders *holders, const struct target *target,
                                   const struct native_options *options);
void allocating_close(struct allocating *allocating);

/* From `holders.strings`, or NULL. */
const char *allocating_function(struct allocating *allocating, uint32_t stack_number);

#endif
