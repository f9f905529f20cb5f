#include <stdlib.h>

extern void *volatile sink;

/* Every file that calls it has a copy. */
template <class T> __attribute__((noinline)) void reserve(size_t count)
{
    sink = malloc(count * sizeof(T));
}

__attribute__((noinline)) inline void make_buffer(size_t size)
{
    sink = malloc(size + 1);
}
