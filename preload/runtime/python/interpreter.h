/* The host's CPython: the functions of it that we call, and where its version keeps what we read.
 */
#ifndef PRELOAD_PYTHON_INTERPRETER_H
#define PRELOAD_PYTHON_INTERPRETER_H

#include "preload/base/compiler.h"

#include <link.h>
#include <stdbool.h>

/* PyMemAllocatorEx and PyObjectArenaAllocator, which are the same in every version. */
struct python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

struct python_arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *arena, size_t size);
};

enum python_domain { DOMAIN_RAW, DOMAIN_MEMORY, DOMAIN_OBJECTS };

/* How the chain of frames shows where the evaluator was entered from C. */
enum entry_mark {
    EVERY_FRAME,
    FLAGGED_FRAME, /* the byte at `frame_mark` is set in the first frame that it runs */
    EXTRA_FRAME, /* one with no code comes before that, with a byte of FIRST_ENTRY_OWNER or more */
};

enum { FIRST_ENTRY_OWNER = 3, DIRECT = 0xff };

/* Offsets in bytes. */
struct python_layout {
    uint8_t minor;
    uint8_t thread_frame,
        cframe_frame; /* the second is DIRECT unless the first leads to a cframe */
    uint8_t frame_previous, frame_code, frame_position, frame_mark;
    uint8_t code_name, code_file, code_first_line, code_lines;
    uint8_t code_instructions; /* 0 if the position is an index, and not a pointer into these */
    uint8_t ascii_text, other_text;
    enum entry_mark entry;
};

extern HIDDEN struct python {
    unsigned module; /* NO_MODULE until the rest is filled in */
    const struct python_layout *layout;
    const void *code_type;
    uintptr_t evaluator, evaluator_size;
    bool is_own_image; /* and not linked into an application */

    const char *(*this_thread)(void);
    const char *(*running_thread)(void); /* the holder of the GIL */
    int (*is_finalizing)(void);
    int (*line_at)(const void *code, int offset);
    const char *(*allocator_name)(void); /* NULL under anyone's hooks */
    void (*get_allocator)(enum python_domain domain, struct python_allocator *allocator);
    void (*set_allocator)(enum python_domain domain, const struct python_allocator *allocator);
    void (*get_arena_allocator)(struct python_arena_allocator *allocator);
    void (*set_arena_allocator)(const struct python_arena_allocator *allocator);
} python;

#define PYTHON_MARK "Py_GetVersion"

bool is_python(const struct link_map *image);

/* Whether one is bound, and has not been unloaded since. */
bool python_is_loaded(void);

/* Such as "3.12.1". */
void python_version(const struct link_map *image, char *buffer, size_t size);

/* Fills `python` in, inside the profiler. Returns false for a version or a kind of build that is
 * not known. */
bool python_bind(const struct link_map *image, const char *version);

#endif
