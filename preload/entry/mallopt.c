/* A program's own limit on glibc's arenas overrides the environment's. */
#include "preload/host/next.h"
#include "preload/track/allocator.h"

EXPORT int mallopt(int parameter, int value)
{
    int is_set = resolved_next()->mallopt(parameter, value);
    if (is_set && parameter == M_ARENA_MAX && value > 0)
        allocator_limit_arenas(value);
    return is_set;
}
