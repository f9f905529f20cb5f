/* Has a malloc of its own, as a program with a statically linked allocator does. */
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    used += (size + 15) & ~(size_t)15;
    return arena + used - ((size + 15) & ~(size_t)15);
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    char *volatile copy = strdup("allocated by libc, from our arena");
    return copy && used > 0 ? 0 : 1;
}
