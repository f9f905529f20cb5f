#include "report/base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WORTH_HUGE_PAGES = 4 << 20 };

void out_of_memory(void)
{
    fputs("heapprof: out of memory\n", stderr);
    exit(2);
}

void *or_die(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

/* With small pages, faults take a third of the time that a large input does. The advice covers the
 * block's whole mapping, because realloc cannot move one that has been split. */
static void *with_huge_pages(void *block, size_t size)
{
    if (size >= WORTH_HUGE_PAGES) {
        size_t offset = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - offset, offset + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *xcalloc(size_t count, size_t size)
{
    return with_huge_pages(or_die(calloc(count ? count : 1, size)), count * size);
}

void *xreallocarray(void *items, size_t count, size_t size)
{
    return with_huge_pages(or_die(reallocarray(items, count ? count : 1, size)), count * size);
}

char *xstrdup(const char *text)
{
    return or_die(strdup(text));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    return text;
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}
