/* What the profiler needs of a language runtime. A runtime finds its host by itself, from a
 * constructor or a hook, attaches here, and hands its own heap's samples to record/recorder.h. */
#ifndef PRELOAD_RUNTIME_H
#define PRELOAD_RUNTIME_H

#include "preload/stack/stack.h"

struct runtime {
    /* Called inside a sampled malloc or mmap, on any thread and perhaps in a signal handler, with
     * the native stack. May replace or add frames. Frames of generated code have NO_MODULE. */
    void (*amend_stack)(struct stack *stack);

    /* Optional. A runtime that has it stays attached in a forked child and after a detach, and is
     * told here that its frames and samples mean nothing any more. */
    void (*begin_anew)(void);
};

/* Lasts as long as the recording. A forked child has none of the others, since their threads are
 * gone. */
void runtime_attach(const struct runtime *runtime);
bool runtime_is_attached(const struct runtime *runtime);

void runtimes_amend_stack(struct stack *stack);

/* In a forked child, and on `heapprof detach`. */
void runtimes_forget(void);

/* Changes then. A sample or a named frame means nothing under another number than its own. */
unsigned recording_number(void);

#endif
