/* Follows the sampled Java objects by weak references, and records the death of each.
 * Safe from any Java thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_JVM_OBJECTS_H
#define PRELOAD_JVM_OBJECTS_H

#include "preload/record/recorder.h"
#include "preload/runtime/jvm/jvm.h"

/* An object that cannot be followed is recorded as freed at once. */
void objects_follow(JNIEnv *jni, jobject object, const struct sample *sample);

/* Says that some may have died. Needs no profiler_enter, and is safe inside a collector's pause. */
void objects_may_have_died(void);

/* Records the deaths, if there may be any and no other thread is doing so. Returns false if they
 * were left for later, to keep the cost down. */
bool objects_sweep_if_due(JNIEnv *jni);

/* The same, whatever it costs. */
void objects_sweep(JNIEnv *jni);

/* Stops following them, and records nothing. */
void objects_forget(JNIEnv *jni);

#endif
