/* Who keeps the memory that malloc gave out, in a process or a core. */
#ifndef HOLDERS_NATIVE_H
#define HOLDERS_NATIVE_H

#include "report/holders/graph/holders.h"
#include "report/holders/memory/target.h"
#include "report/symbols/symbolize.h"

struct native_options {
    struct symbol_options symbols;
    const char *own, *not_own; /* as in a selection, for the allocating functions */
};

/* Free the holders even after a failure. */
bool find_native_holders(struct holders *holders, struct target *target,
                         const struct native_options *options, struct error *error);

#endif
