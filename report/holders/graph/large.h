/* Arrays with an item for each node. Faulting them in a small page at a time would take a third of
 * the whole command's time, so they ask for huge pages. Release them with free(). */
#ifndef HOLDERS_LARGE_H
#define HOLDERS_LARGE_H

#include "report/base/array.h"

void *large_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void prefer_huge_pages(void *items, size_t size);

/* array_reserve(), for such an array. */
#define large_reserve(array, wanted) \
    (array_reserve(array, wanted),   \
     prefer_huge_pages((array)->items, (array)->capacity * sizeof *(array)->items))

#endif
