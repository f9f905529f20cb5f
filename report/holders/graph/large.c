#include "report/holders/graph/large.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_SIZE = 8 << 20 };

/* The advice covers malloc's whole mapping, since realloc cannot move one that has been split. */
void prefer_huge_pages(void *items, size_t size)
{
    uintptr_t lead = (uintptr_t)items % getpagesize();
    if (size >= SMALLEST_SIZE)
        madvise((char *)items - lead, lead + size, MADV_HUGEPAGE);
}

void *large_calloc(size_t count, size_t size)
{
    void *items = xcalloc(count, size);
    prefer_huge_pages(items, count * size);
    return items;
}
