/* A library for building without unwind tables. */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static void *volatile seen;

NOINLINE void *image_bytes(size_t size)
{
    return seen = malloc(size);
}

NOINLINE void *image_open(size_t size)
{
    return seen = image_bytes(size);
}

/* Its code does not tell the size of its frame, which is full of the caller's earlier calls. */
NOINLINE void image_serve_for_ever(size_t size, void (*finish)(void))
{
    volatile char untouched[2048];
    untouched[0] = 0;
    seen = malloc(size + untouched[0]);
    finish();
    __builtin_trap();
}
