/* A module that uses the calls for pools looks for the library only as it starts, so a library that
 * comes late must find the module's link (include/heapprof.h) itself. */
#ifndef PRELOAD_POOL_LINKS_H
#define PRELOAD_POOL_LINKS_H

#include <stdbool.h>

/* Takes the loader's lock, so not during a visit. */
void pool_links_set(bool is_linked);

#endif
