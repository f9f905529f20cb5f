/* Steers the JVM's sampler, which works as track/sampler.h does, and weighs what it picks. */
#ifndef PRELOAD_JVM_INTERVAL_H
#define PRELOAD_JVM_INTERVAL_H

#include "format/records.h"
#include "preload/runtime/jvm/jvm.h"

void interval_start(void);

/* For each object that the JVM picks. Returns true, with its weight, if it is to be a sample. */
bool interval_take(uint64_t size, struct weight *weight);

void JNICALL interval_on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);

#endif
