/* A preload that takes each allocation's stack twice, with the library's unwinder and with
 * libunwind, and prints at exit how many stacks there were and how many differed. */
#define UNW_LOCAL_ONLY
#include "preload/host/image.h"
#include "preload/stack/unwind.h"

#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);

static long compared, differing;
static __thread bool inside;

static bool agree(const struct stack *ours, void *const *theirs, size_t their_depth)
{
    if (ours->flags & STACK_CUT)
        return ours->depth == STACK_DEPTH_LIMIT;
    /* Theirs begins with this file's malloc. */
    for (size_t i = 0; i < ours->depth && i + 1 < their_depth; i++) {
        if (frame_address(ours->frames[i]) != (uintptr_t)theirs[i + 1])
            return false;
    }
    return ours->depth + 1 == their_depth;
}

__attribute__((visibility("default"))) void *malloc(size_t size)
{
    static __thread struct stack ours;
    static __thread void *theirs[STACK_DEPTH_LIMIT + 1];
    if (!inside && own_image()) {
        inside = true;
        ours.flags = 0;
        unwind(&ours);
        compared++;
        differing += !agree(&ours, theirs, unw_backtrace(theirs, STACK_DEPTH_LIMIT + 1));
        inside = false;
    }
    return __libc_malloc(size);
}

__attribute__((constructor)) static void start(void)
{
    images_start();
}

__attribute__((destructor)) static void report(void)
{
    fprintf(stderr, "compared %ld differing %ld\n", compared, differing);
}
