/* A program with an allocator linked into it. */
#include <stddef.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    used += (size + 15) & ~(size_t)15;
    return used <= sizeof arena ? arena + sizeof arena - used : NULL;
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    return malloc(100) == NULL;
}
