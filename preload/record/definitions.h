/* Numbers the strings, modules and frames, and defines each in the recording when it is first
 * needed. Of these and of the stacks it remembers only hashes. Takes no lock. */
#ifndef PRELOAD_DEFINITIONS_H
#define PRELOAD_DEFINITIONS_H

#include "preload/stack/stack.h"

struct frame_name {
    const char *function;
    const char *file;      /* or NULL */
    uint32_t line, column; /* from 1; 0 if unknown */
    enum language language;
};

struct definition {
    uint64_t hash;
    uint32_t number;
    uint32_t context; /* of a stack: part of the hash of its thread's name and labels */
};

/* Definitions are never merged away, so their room is rationed. */
struct spending {
    uint64_t stacks, items, bytes;
};

void definitions_start(void);
void definitions_release(void);

/* Lasts until the next definition. NULL if there is none. */
const struct definition *definition_of(uint64_t hash);

/* Ends a stack's record, which began at `start`, and returns its number, or 0. */
uint32_t define_stack(struct definition key, struct encoder *record, const uint8_t *start);

/* These return 0 for no text, or when the recording has stopped. */
uint32_t string_number(const char *text);
uint32_t frame_number(frame_t frame);

/* A frame for the name. Unless `defines_now`, a new name is only kept in mind for a while, and gets
 * its definition when a stack needs that. */
frame_t frame_for_name(const struct frame_name *name, bool defines_now);

const struct spending *definitions_spending(void);

/* Whether one was lost for lack of memory, and would be made again and again. */
bool definitions_are_forgotten(void);

#endif
