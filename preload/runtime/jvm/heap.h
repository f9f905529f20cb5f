/* Records the allocations that the JVM's own sampler picks from the Java heap. */
#ifndef PRELOAD_JVM_HEAP_H
#define PRELOAD_JVM_HEAP_H

#include "preload/runtime/jvm/jvm.h"

/* Leaves a note if this JVM does not allow it. */
void heap_start(void);

void JNICALL heap_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                            jclass class, jlong size);

/* Once the recording has been detached. Another agent may then have the sampler. */
void heap_stop(JNIEnv *jni);

#endif
