/* How the command reaches functions that no symbol lookup leads to the library: those of a process
 * that is already running, and those of an allocator that is linked into the executable.
 *
 *   the function          an area within 2 GiB of it                    the library
 *   entry: jmp gate ----> gate:  not due, not sampled? --- else ------> wrapper
 *   +5:    ...  <--.      moved: the instructions that jmp replaced <---'
 *                  `------------ jmp back
 *
 * The command decodes the functions and writes the areas, so no decoder enters the host. An area
 * is never unmapped or changed, since a thread may be in it at any time. */
#ifndef FORMAT_HOOKS_H
#define FORMAT_HOOKS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* What an allocator's entry point does, by its arguments. The first two have their test in the
 * gate, and HOOK_PLAIN_MALLOC is known to call no other entry point. */
enum hook_kind {
    HOOK_PLAIN_MALLOC,   /* (size, ...) */
    HOOK_FREE,           /* (block, ...) */
    HOOK_MALLOC,         /* (size, ...) */
    HOOK_CALLOC,         /* (count, size, ...) */
    HOOK_MEMALIGN,       /* (alignment, size) */
    HOOK_POSIX_MEMALIGN, /* (&block, alignment, size) */
    HOOK_REALLOC,        /* (block, size, ...) */
    HOOK_RECALLOC,       /* (block, count, size, ...) */
    HOOK_XALLOCX,        /* (block, size, extra, flags), which returns the size */
    HOOK_KINDS
};

enum {
    JUMP_SIZE = 5,
    JUMP_OPCODE = 0xe9,
    HOOK_AREA_SIZE = 16 * 1024,
    HOOK_LIMIT = 512,
    MAPPER_LIMIT = 48,

    /* The filter of live blocks has a byte for (uint32_t)(address * multiplier) >> shift. */
    FILTER_MULTIPLIER = 32,
    FILTER_SHIFT = 15,
};

/* An area starts with this, and its gates read it there. */
struct hook_targets {
    int64_t countdown; /* from the thread pointer */
    uint64_t filter;
    uint64_t wrappers[HOOK_KINDS]; /* each takes `moved` as its sixth argument */
};

struct hook {
    uint64_t entry, gate, moved;
    uint8_t original[JUMP_SIZE];
    uint8_t
        moved_offsets[JUMP_SIZE]; /* where an instruction that began at this byte is now, or 0 */
};

static inline void hook_jump(const struct hook *hook, uint8_t jump[JUMP_SIZE])
{
    uint32_t distance = (uint32_t)(hook->gate - (hook->entry + JUMP_SIZE));
    jump[0] = JUMP_OPCODE;
    for (int i = 1; i < JUMP_SIZE; i++, distance >>= 8)
        jump[i] = (uint8_t)distance;
}

/* An allocator in the executable. Addresses are the file's own, without the load bias. */
struct linked_allocator {
    char name[16]; /* "" if there is none */
    struct {
        uint64_t start, end;
    } mappers[MAPPER_LIMIT]; /* its functions that ask the kernel for memory */
};

/* `heapprof run` hands this down in PLAN_VARIABLE, in hex: a plan, its hooks, and the start of its
 * area. Addresses are the file's own. */
#define PLAN_VARIABLE "HEAPPROF_HOOKS"

struct hook_plan {
    uint64_t device, inode; /* of the executable */
    uint64_t area;
    uint32_t hook_count, code_size;
    struct linked_allocator allocator;
};

/* `heapprof attach` loads the library and calls ATTACH_FUNCTION(step), which returns whether the
 * step succeeded. They share one struct attachment, to which ATTACHMENT_POINTER points. */
#define ATTACH_FUNCTION "heapprof_api_attach"
#define ATTACHMENT_POINTER "heapprof_api_attachment"

enum attach_step {
    ATTACH_PREPARE, /* before the hooks go in; until ATTACH_START the wrappers only forward */
    ATTACH_START,
    ATTACH_STOP, /* before the hooks come out */
};

enum { WRAPPED_LIMIT = 128, GIVEN_WORD_LIMIT = 1024, GIVEN_TEXT_SIZE = 64 * 1024 };

/* A function of libc for which the library exports a wrapper. */
struct wrapped_function {
    uint64_t entry, size, wrapper;
    uint64_t real; /* the place of the pointer through which the wrapper calls on, or 0 */
};

struct attachment {
    /* From the library. */
    uint64_t size; /* of this struct, which tells versions apart */
    struct hook_targets targets;
    int64_t is_inside; /* from the thread pointer: a byte that is set while it is in the profiler */
    uint64_t wrapped_count;
    struct wrapped_function wrapped[WRAPPED_LIMIT];
    uint64_t is_started; /* from ATTACH_START to ATTACH_STOP, even if the recording failed since */
    uint64_t began_us;   /* tells one attachment's family of processes from another's */
    int64_t failure;     /* the errno of an ATTACH_START that failed */
    char path[PATH_MAX];

    /* The command's own notes, for the next command. */
    uint64_t stack; /* kept for a borrowed thread, so that detaching needs no new memory; or 0 */
    uint64_t hook_count;
    struct hook hooks[HOOK_LIMIT];
    char destination[PATH_MAX];

    /* For ATTACH_START. */
    struct attach_request {
        uint64_t forbidden_calls[8]; /* a bit for each system call that seccomp might kill for */
        uint64_t resident_bytes;
        struct linked_allocator allocator;
        char note[512];
        char words[GIVEN_TEXT_SIZE]; /* arguments, "", variables, "" */
    } request;
};

#endif
