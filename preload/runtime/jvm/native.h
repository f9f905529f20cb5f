/* Puts the calling thread's Java frames under the native frames of a malloc or an mmap. */
#ifndef PRELOAD_JVM_NATIVE_H
#define PRELOAD_JVM_NATIVE_H

#include "preload/runtime/jvm/jvm.h"
#include "preload/stack/stack.h"

/* Leaves a note if this JVM does not allow it. */
void native_start(JNIEnv *jni);

void native_amend_stack(struct stack *stack);

void JNICALL native_on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);
void JNICALL native_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);

#endif
