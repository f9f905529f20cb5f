/* A preload that takes each allocation's stack twice, with the library's unwinder and with
 * libunwind, and prints at exit how many stacks there were and how many differed.
 *
 * WITHOUT_TABLES=TEXT hides from ours the tables of each library with that in its path, or of the
 * program for "program". It then also prints how many stacks crossed a gap, how many differed only
 * by frames that are missing, and how many had a frame that is not on the stack. */
#define UNW_LOCAL_ONLY
#include "preload/host/image.h"
#include "preload/stack/unwind.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);

static long compared, differing, with_gap, wrong;
static const char *without_tables;
static __typeof__(_dl_find_object) *find_object;
static __thread bool inside;

/* Stands in for the loader's, within this library alone. */
__asm__(".hidden _dl_find_object");
int _dl_find_object(void *address, struct dl_find_object *found)
{
    if (find_object(address, found) != 0)
        return -1;
    const char *path = found->dlfo_link_map->l_name;
    if (without_tables && strstr(*path ? path : "program", without_tables))
        found->dlfo_eh_frame = NULL;
    return 0;
}

static void compare(const struct stack *ours, void *const *theirs, size_t their_depth)
{
    size_t at = 1, matched = 0, gaps = 0; /* theirs begins with this file's malloc */
    for (size_t i = 0; i < ours->depth; i++) {
        gaps += ours->frames[i] == GAP_FRAME;
        while (ours->frames[i] != GAP_FRAME && at < their_depth) {
            if (frame_address(ours->frames[i]) == (uintptr_t)theirs[at++]) {
                matched++;
                break;
            }
        }
    }
    bool is_full = ours->depth == STACK_DEPTH_LIMIT, is_wrong = matched + gaps < ours->depth;
    bool is_whole = matched + 1 == (is_full ? at : their_depth) && (is_full || !ours->flags);
    compared++;
    with_gap += gaps > 0;
    wrong += is_wrong;
    differing += is_wrong || !is_whole || (gaps > 0 && !without_tables);
}

__attribute__((visibility("default"))) void *malloc(size_t size)
{
    static __thread struct stack ours;
    static __thread void *theirs[STACK_DEPTH_LIMIT + 1];
    if (!inside && own_image()) {
        inside = true;
        ours.flags = ours.guess_count = 0;
        unwind(&ours);
        compare(&ours, theirs, unw_backtrace(theirs, STACK_DEPTH_LIMIT + 1));
        inside = false;
    }
    return __libc_malloc(size);
}

__attribute__((constructor)) static void start(void)
{
    without_tables = getenv("WITHOUT_TABLES");
    find_object = dlsym(RTLD_NEXT, "_dl_find_object");
    images_start();
}

__attribute__((destructor)) static void report(void)
{
    fprintf(stderr, "compared %ld differing %ld\n", compared, differing);
    if (without_tables)
        fprintf(stderr, "gaps %ld incomplete %ld wrong %ld\n", with_gap, differing - wrong, wrong);
}
