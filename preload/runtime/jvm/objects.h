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

/* The same, whatever it costs. Returns false if another thread was at it. After a collection of the
 * whole heap, `judged_us` is a time before its start; else it is 0. */
bool objects_sweep(JNIEnv *jni, uint64_t judged_us);

/* For a collector that hides the deaths of young objects: takes so many for dead that the rest fit
 * into the bytes that the heap has in use. It picks the oldest, from the stacks whose objects died
 * most often before. One that proves to be alive is recorded as allocated again. */
void objects_fit_into(uint64_t used);

/* Some may have died. Returns false if another thread is at them. */
bool objects_each(void (*visit)(jweak reference, const struct sample *sample));

/* Stops following them, and records nothing. */
void objects_forget(JNIEnv *jni);

#endif
