/* A private copy of libunwind, for the frames whose rules are beyond cfi.c. */
#ifndef PRELOAD_LIBUNWIND_H
#define PRELOAD_LIBUNWIND_H

#include "preload/stack/registers.h"

enum { LIBUNWIND_REGISTERS = 33 };

/* How far libunwind has come in one walk: every register of a frame. It starts with `known` 0. */
struct libunwind_place {
    uint64_t known; /* a bit for each */
    uintptr_t values[LIBUNWIND_REGISTERS];
};

/* From the constructor, since it takes the loader's lock and allocates. */
bool libunwind_load(void);

/* Moves from a frame of this thread to its caller. Fails at once unless libunwind is loaded. */
bool step_by_libunwind(struct registers *at, struct libunwind_place *place);

/* In a forked child. */
void libunwind_forked(void);

#endif
