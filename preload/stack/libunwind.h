/* A private copy of libunwind, for the frames whose rules are beyond cfi.c. */
#ifndef PRELOAD_LIBUNWIND_H
#define PRELOAD_LIBUNWIND_H

#include <stdbool.h>

/* From the constructor, since it takes the loader's lock and allocates. */
bool libunwind_load(void);

bool libunwind_is_loaded(void);

#endif
