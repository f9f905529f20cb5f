/* Lists the live samples in the Java heap, where the dump for `heapprof holders` will find them:
 * see format/java_samples.h. Call these between profiler_enter and profiler_leave. */
#ifndef PRELOAD_JVM_LISTING_H
#define PRELOAD_JVM_LISTING_H

#include "preload/runtime/jvm/jvm.h"

/* Takes the place of an earlier list. Makes none unless the heap's `room` is ample for it. */
void listing_make(JNIEnv *jni, uint64_t room);

/* The list keeps its objects alive, so it goes once the dump has surely begun. */
void listing_drop_if_due(JNIEnv *jni);

void listing_drop(JNIEnv *jni);

#endif
