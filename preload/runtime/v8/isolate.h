/* Profiles one isolate, that of the main thread or of a worker, from its start to its end. */
#ifndef PRELOAD_V8_ISOLATE_H
#define PRELOAD_V8_ISOLATE_H

#include "preload/runtime/runtime.h"

#define NOTE_NO_JAVASCRIPT "no-javascript"

extern const struct runtime v8_runtime;

/* Starts on the calling thread's isolate, if it has one that is running JavaScript and that has not
 * been seen. Not for use inside malloc. */
void isolate_discover(void);

#endif
