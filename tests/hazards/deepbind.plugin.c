/* Allocates, resizes and frees on the host's behalf. */
#include "hazard.h"

void *plugin_make(size_t size, int byte)
{
    return filled(size, byte);
}
void *plugin_grow(void *p, size_t size)
{
    return realloc(p, size);
}
void plugin_drop(void *p)
{
    free(p);
}
