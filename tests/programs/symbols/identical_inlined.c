/* Too large for GCC's early inliner, so the two are folded first and inlined afterwards. Only
 * new_invoice is ever called. */
#include <stdio.h>
#include <stdlib.h>

static void *volatile sink;

#define DEFINE(name)                  \
    static void *name(size_t size)    \
    {                                 \
        char *block = malloc(size);   \
        if (!block) {                 \
            puts("out of memory");    \
            abort();                  \
        }                             \
        block[0] = 1;                 \
        block[5] = (char)size;        \
        block[9] = (char)(size >> 3); \
        block[33] = (char)(size * 7); \
        block[77] = (char)(size / 5); \
        return sink = block;          \
    }

DEFINE(new_order)
DEFINE(new_invoice)

int main(int count, char **words)
{
    for (int i = 1; i < count; i++) {
        sink = new_order(*words[i] + 100);
        sink = new_order(*words[i] + 200);
    }
    for (int i = 0; i < count; i++) {
        sink = new_invoice((size_t)count * 1000003);
        sink = new_invoice((size_t)count * 1000);
    }
}
