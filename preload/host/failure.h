/* The library's voice on stderr, and its way of giving up. */
#ifndef PRELOAD_FAILURE_H
#define PRELOAD_FAILURE_H

#include "preload/base/compiler.h"

#include <stdbool.h>

extern HIDDEN bool recording_stopped;

/* Remembers which file stderr is: if the host later reuses the number, nothing is written there. */
void failure_start(void);

/* One line, made of the parts that are not NULL. Never blocks, and never raises a signal. */
void say(const char *first, const char *second, const char *third);
bool stderr_is_terminal(void);

/* From now on the library only forwards. The first call says "WHAT SUBJECT: ERROR", unless `what`
 * is NULL. `error` is an errno of either sign, or 0. Returns false, for the caller to pass on. */
bool stop_recording(const char *what, const char *subject, long error);
bool stop_for_lack_of_memory(void);

/* In a forked child, which may do better than its parent. */
void failure_forget(void);

/* The errno that stopped the recording. */
int failure_code(void);

static inline bool is_stopped(void)
{
    return LOAD_RELAXED(recording_stopped);
}

#endif
