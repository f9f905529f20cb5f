/* new_order and new_invoice compile to the same bytes, and only new_invoice is ever called. */
#include <stdlib.h>

#ifndef LINKAGE
#define LINKAGE
#endif

static void *volatile sink;

__attribute__((noinline)) LINKAGE void *new_order(size_t size)
{
    char *block = malloc(size);
    block[0] = 1;
    return block;
}

__attribute__((noinline)) LINKAGE void *new_invoice(size_t size)
{
    char *block = malloc(size);
    block[0] = 1;
    return block;
}

int main(int count, char **words)
{
    if (count > 1)
        sink = new_order((size_t)*words[1]);
    sink = new_invoice((size_t)count * 1000003);
}
