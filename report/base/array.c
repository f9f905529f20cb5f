#include "report/base/array.h"

void *array_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = *capacity + *capacity / 2 + 4;
    *capacity = grown > wanted ? grown : wanted;
    return xreallocarray(items, *capacity, item_size);
}
