/* What the library keeps for each thread. It counts against every thread's stack: keep it small. */
#ifndef PRELOAD_THREAD_H
#define PRELOAD_THREAD_H

#include "preload/base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { THREAD_NAME_SIZE = 16, LABELS_SIZE = 192 };

struct thread {
    uint64_t countdown; /* bytes to the next sample */
    uint64_t interval;  /* that the countdown was drawn with; 0 if it was not drawn */
    uint64_t random;
    struct {
        uintptr_t hidden_address; /* inverted, so that it does not look like a pointer */
        uint64_t time_us, countdown;
    } last_sample;
    uintptr_t readable_start, readable_end; /* the part of its stack that is known to be mapped */
    uint64_t context_hash;                  /* of the name and labels */
    uint32_t context_age;                   /* see thread_refresh_context */
    uint64_t deferred_signals;              /* see signals.h */
    uint32_t dues;                          /* how often the countdown has run out */
    uint8_t signal_holds;
    bool inside;    /* the profiler, so that it is not entered again */
    bool forking;   /* between the fork handlers */
    bool on_errand; /* see errand.h */
    char name[THREAD_NAME_SIZE];
    char labels[LABELS_SIZE];
};

extern HIDDEN __thread struct thread this_thread;

/* Makes each thread read its name again before its next sample. */
void threads_may_be_renamed(void);

/* Brings the name and context_hash up to date. */
void thread_refresh_context(void);

/* Sets a label, or removes it if the value is NULL. One that does not fit is left out. */
void thread_set_label(const char *key, const char *value);

#endif
