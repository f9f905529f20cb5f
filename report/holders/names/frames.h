/* A thread's frames, by libdwfl's unwinder, and the variables in them. */
#ifndef HOLDERS_FRAMES_H
#define HOLDERS_FRAMES_H

#include "report/holders/names/types.h"
#include "report/symbols/dwarf_names.h"

#include <elfutils/libdwfl.h>

struct call_frame {
    uint64_t pc;                        /* within the instruction that it is at */
    uint64_t registers[REGISTER_COUNT]; /* 0 where unknown */
    bool is_interrupted;                /* it made no call, so all its registers are live */
};

struct call_frames {
    struct call_frame *items; /* the innermost first */
    size_t count, capacity;
};

/* Set the first two and zero the rest. */
struct unwinder {
    struct types *types;
    const struct image *image;
    Dwfl *dwfl;
    const struct thread *thread;
    struct dwarf_names names;
};

void unwinder_free(struct unwinder *unwinder);

/* Gives at least one frame. */
void unwind_thread(struct unwinder *unwinder, const struct thread *thread,
                   struct call_frames *frames);

/* A variable, or a piece of one, in memory or in a register. */
struct local {
    const char *name, *function;
    const char *file; /* or NULL */
    uint32_t line;
    uint32_t type;
    uint64_t offset;     /* of the piece in the variable */
    struct range memory; /* empty for a register */
    uint64_t value;      /* of the register */
};

struct locals {
    struct local *items;
    size_t count, capacity;
};

/* Returns the function's name, or NULL. `frame_end` is the caller's stack pointer. */
const char *frame_locals(struct unwinder *unwinder, const struct call_frame *frame,
                         uint64_t frame_end, struct locals *locals);

#endif
