/* Which inlining a call is in, for code from V8 13's middle tier, Maglev, which has no table of
 * positions. A call has an exit for the case that the code is thrown away meanwhile. The safepoints
 * lead from the call to its exit, and the relocation records give the exit's inlining. */
#ifndef PRELOAD_V8_DEOPT_EXITS_H
#define PRELOAD_V8_DEOPT_EXITS_H

#include "preload/runtime/v8/objects.h"

enum { NOT_INLINED = -1 };

struct code {
    tagged object;
    tagged stream;   /* that holds the instructions; the object itself in early versions */
    uintptr_t start; /* of the instructions */
};

/* The inlining of the first call that returns after `address`, if it does so within `reach` + 1
 * bytes; or NOT_INLINED. */
int inlining_by_exit(struct reader *reader, struct code code, uintptr_t address, size_t reach);

#endif
