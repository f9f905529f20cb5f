/* Everything that goes into the recording goes through here. Safe from any thread, between
 * profiler_enter and profiler_leave. What it is given is in the file when the call returns. */
#ifndef PRELOAD_RECORDER_H
#define PRELOAD_RECORDER_H

#include "format/layout.h"
#include "format/shortage.h"
#include "format/vitals.h"
#include "preload/record/catalog.h"
#include "preload/record/ticks.h"

/* What must be kept of an allocation until it is freed. It means nothing in a forked child. */
struct sample {
    struct weight weight;
    uint64_t time_us;
    uint32_t stack;
    enum heap heap : 8;
    bool is_thread_stack; /* mostly untouched, so no sign that the process is large or growing */
    bool is_temporary;    /* set as it is freed; see format/sizes.h */
    struct candidacy candidacy;
};

/* Once in each process, while no other thread is inside the profiler. */
bool recorder_start(void);

/* Charges the calling thread, with its name and labels. Returns false if nothing was recorded. */
bool recorder_allocated(const struct stack *stack, struct weight weight, struct sample *sample);

/* For a sample that was taken for dead and is not. */
void recorder_allocated_again(struct sample *sample);

/* Returns the time. */
uint64_t recorder_freed(const struct sample *sample, bool by_realloc);

/* Changes how many of a stack's live bytes were looked up, and how many were found resident. */
void recorder_seen(uint32_t stack, int64_t bytes, int64_t resident);

/* Says that the stack makes chunks (format/pools.h). */
void recorder_chunk(uint32_t stack);

/* Says that nothing points to the block any more. The recording then stays, however brief. */
void recorder_lost(const struct sample *sample);

/* A frame for a runtime's function. It can be used again and again, though not in a forked child.
 * Past the limit on stacks its number is over 32 bits, and the name lasts only a while: ask again
 * now and then. */
frame_t recorder_named_frame(const struct frame_name *name);

void recorder_fact(const char *key, const char *value);
void recorder_note(const char *key, const char *sentence);
void recorder_mark(const char *name);

/* Takes its kind and sizes, and fills in the rest. `stack` may be NULL. */
void recorder_shortage(const struct stack *stack, struct shortage_record shortage);

/* How often the command has asked for a garbage collection. */
uint64_t recorder_collections_asked(void);

/* Stamps them with the time. */
void recorder_vitals(const struct vitals *vitals);

struct heap_totals recorder_totals(enum heap heap);

/* The live bytes of all heaps. Takes no lock. */
uint64_t recorder_live_bytes(void);

/* Microseconds since the process started. */
uint64_t recorder_clock(void);

/* Whether this is a descendant that would leave no recording if it ended now. Takes no lock. */
bool recorder_is_brief(void);

/* Before the process gives up the right to create or open its file. */
void recorder_prepare_for_confinement(void);

/* Says how the process is ending. Later samples are still recorded. */
void recorder_end(enum ending_kind kind, int code);

/* Takes that back, after an exec that failed. */
void recorder_resume(void);

/* Once the recording has stopped: says so in it, and frees its memory. */
void recorder_release(void);

#endif
