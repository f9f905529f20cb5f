/* Records each OutOfMemoryError as a shortage, with its stack and its limit. */
#ifndef PRELOAD_JVM_OUT_OF_MEMORY_H
#define PRELOAD_JVM_OUT_OF_MEMORY_H

#include "preload/runtime/jvm/jvm.h"

void out_of_memory_start(JNIEnv *jni);

void JNICALL out_of_memory_on_exhaustion(jvmtiEnv *jvmti, JNIEnv *jni, jint flags,
                                         const void *reserved, const char *message);

#endif
