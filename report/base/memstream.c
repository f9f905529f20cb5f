#include "report/base/memstream.h"

#include <stdlib.h>

FILE *xopen_memstream(char **bytes, size_t *size)
{
    FILE *stream = open_memstream(bytes, size);
    if (stream)
        return stream;
    fputs("heapprof: out of memory\n", stderr);
    exit(2);
}
