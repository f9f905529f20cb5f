/* One allocation, made through two inlined functions and a cloned one. */
#include <stdlib.h>

void *volatile kept;

static inline __attribute__((always_inline)) void innermost(size_t size)
{
    kept = malloc(size); /* line of malloc */
}

static inline __attribute__((always_inline)) void middle(size_t size)
{
    innermost(size); /* line of innermost */
}

/* With one constant argument, GCC names the only copy outer.constprop.0. */
static __attribute__((noinline)) void outer(size_t size, int times)
{
    while (times-- > 0)
        middle(size); /* line of middle */
}

int main(int count, char **arguments)
{
    (void)arguments;
    outer(1000003, count); /* line of outer */
    return 0;
}
