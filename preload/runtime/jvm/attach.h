/* What the hook asks of the rest. This much builds without the JDK's headers. */
#ifndef PRELOAD_JVM_ATTACH_H
#define PRELOAD_JVM_ATTACH_H

#include <link.h>
#include <stdbool.h>

struct JNINativeInterface_;

/* Starts profiling the calling thread's JVM, or leaves a note that says why not. Returns false if
 * the JVM is not ready, and should be asked again. Call it from native code that holds none of the
 * JVM's own locks, between profiler_enter and profiler_leave. */
bool jvm_attach(const struct JNINativeInterface_ **jni);

/* Turns every event off, and forgets what belonged to a recording that has been detached. */
void jvm_leave(const struct JNINativeInterface_ **jni);

/* Has a JVM that is already running attached to if the process is recording, and else left. */
void jvm_follow_recording(const struct link_map *libjvm);

/* For each Throwable that fills in its stack trace, whether or not the library has attached. */
void jvm_constructs_throwable(const struct JNINativeInterface_ **jni, void *throwable);

#endif
