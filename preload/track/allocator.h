/* What the allocator behind us is, and what it says of itself. */
#ifndef PRELOAD_ALLOCATOR_H
#define PRELOAD_ALLOCATOR_H

#include "format/hooks.h"
#include "format/vitals.h"
#include "preload/stack/stack.h"

/* Once for each executed program. Returns "glibc", "jemalloc", "tcmalloc", "mimalloc" or a file's
 * name. */
const char *allocator_identify(void);

/* Says that the program's allocator is this one, if it has a name. It must last. Between
 * profiler_enter and profiler_leave. */
void allocator_is_linked_in(const struct linked_allocator *allocator);

/* Whether the caller of a mapping function is the allocator. */
bool allocator_maps_at(frame_t frame);

bool allocator_is_glibc(void);

bool allocator_is_sanitizer(void);

/* From our constructor, which runs after the allocator's. */
void allocator_has_started(void);

/* `vitals` already holds the process's, here and below. */
void allocator_count_arenas(struct vitals *vitals);

/* Whether asking for its figures is sure to be quick, and this thread is surely not inside it or
 * inside libc. Between profiler_enter and profiler_leave. */
bool allocator_may_be_asked(const struct vitals *vitals, bool at_exit);

/* Adds its figures. Takes its locks. */
void allocator_measure(struct vitals *vitals);

/* The program has called mallopt(M_ARENA_MAX). Safe anywhere. */
void allocator_limit_arenas(uint64_t limit);

#endif
