/* Reaches one allocation by as many different stacks as there are values of `path`. */
#ifndef BRANCHING_H
#define BRANCHING_H

#include "tests/hazards/hazard.h"

static void *branch(uint32_t path, int bits, size_t size);

static NOINLINE void *left(uint32_t path, int bits, size_t size)
{
    return opaque(branch(path, bits, size));
}

static NOINLINE void *right(uint32_t path, int bits, size_t size)
{
    void *block = branch(path, bits, size);
    __asm__ volatile("nop"); /* or the compiler merges it with its twin */
    return opaque(block);
}

static NOINLINE void *branch(uint32_t path, int bits, size_t size)
{
    if (bits == 0)
        return opaque(malloc(size));
    return opaque((path & 1 ? left : right)(path >> 1, bits - 1, size));
}

#endif
