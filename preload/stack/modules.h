/* The programs and libraries that have appeared in a stack, numbered from 1. A library that is
 * unloaded keeps its number, and another one at its address gets a new one. Safe from any thread,
 * takes no loader lock, and is kept across fork. */
#ifndef PRELOAD_MODULES_H
#define PRELOAD_MODULES_H

#include "preload/stack/window.h"

#include "preload/stack/fingerprint.h"

#include <link.h>
#include <stdbool.h>

enum { MODULE_LIMIT = 4096, BUILD_ID_LIMIT = 32 };

struct module {
    const char *path;
    uintptr_t bias, start, end;
    const void *unwind_index;   /* .eh_frame_hdr, or NULL */
    struct window code, tables; /* the segments that hold its instructions, and that index */
    uint8_t build_id[BUILD_ID_LIMIT];
    size_t build_id_size;
    uint64_t file_size, modified; /* only without a build id */
    bool permanent;               /* loaded at start-up, so never unloaded */
    bool is_profiler;
    bool has_v8; /* whose builtins keep frame pointers, but not the C calling convention */

    /* To know it again. */
    const void *stated_index;
    const void *build_id_address;
    const void *first_byte;
    uint64_t name_hash;
    struct fingerprint fingerprint; /* only without `build_id_address` */
};

/* The module that holds this code now, or NO_MODULE. */
unsigned module_holding(uintptr_t address);

/* The same question, without giving the module a number. */
bool is_in_a_module(uintptr_t address);

/* That of NO_MODULE is all zeros. */
const struct module *module_numbered(unsigned number);

/* Whether the code at this address still belongs to that module. */
bool module_still_holds(unsigned number, uintptr_t address);

/* From now on, tells of each image as it gets its number. That is inside the profiler, on a thread
 * that is running the image's code. It is how a runtime that comes by dlopen is found. */
typedef void module_watcher(const struct link_map *image);
void modules_watch(module_watcher *watcher);

/* The path of the program's own file. */
const char *program_path(void);

/* In a forked child. */
void modules_reset_lock(void);

#endif
