/* The functions of libc that the library wraps, other than the allocator's. They are those that it
 * exports, so a new wrapper in entry/ is hooked with no more ado. */
#ifndef PRELOAD_ATTACH_WRAPPED_H
#define PRELOAD_ATTACH_WRAPPED_H

#include "format/hooks.h"

/* Returns how many there are. */
uint64_t list_wrapped_functions(struct wrapped_function list[WRAPPED_LIMIT]);

#endif
