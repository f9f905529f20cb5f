/* The recording's frames for places in Java methods. Safe from any thread, between profiler_enter
 * and profiler_leave. */
#ifndef PRELOAD_JVM_FRAMES_H
#define PRELOAD_JVM_FRAMES_H

#include "preload/runtime/jvm/jvm.h"
#include "preload/stack/stack.h"

/* Whether this JVM's methods can be named inside malloc. It tries one, and compares with JVMTI. */
bool frames_start(JNIEnv *jni);

/* With a JNIEnv it asks JVMTI. With NULL it is safe inside malloc, if frames_start said so. */
frame_t java_frame(JNIEnv *jni, jmethodID method, jlocation bytecode_index);

/* Adds the calling thread's frames, from JVMTI. */
void push_java_stack(struct stack *stack, JNIEnv *jni);

/* Stands for Java frames that could not be had. */
frame_t unknown_java_frame(void);

/* They mean nothing in another recording. */
void frames_forget(void);

#endif
