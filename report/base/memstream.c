#include "report/base/memstream.h"

#include "report/base/memory.h"

FILE *xopen_memstream(char **bytes, size_t *size)
{
    return or_die(open_memstream(bytes, size));
}
