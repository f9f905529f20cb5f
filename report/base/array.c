#include "report/base/array.h"

void *array_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = *capacity + *capacity / 2 + 4;
    *capacity = grown > wanted ? grown : wanted;
    return xreallocarray(items, *capacity, item_size);
}

void *array_copied(const void *items, size_t count, size_t item_size)
{
    void *copy = xreallocarray(NULL, count, item_size);
    return count > 0 ? memcpy(copy, items, count * item_size) : copy;
}
