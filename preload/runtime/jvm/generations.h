/* Tells a collection of the whole heap from one of the young generation. Only the first kind shows
 * that an old object is no garbage, and JVMTI reports both alike. */
#ifndef PRELOAD_JVM_GENERATIONS_H
#define PRELOAD_JVM_GENERATIONS_H

#include "preload/runtime/jvm/jvm.h"

/* Returns false if this JVM gives no way to tell. */
bool generations_start(JNIEnv *jni);

/* Generational ZGC: its young collections keep all that a weak reference points at. */
bool generations_hide_young_deaths(void);

/* Whether there has been one since the last call. For one thread, right before it sweeps. */
bool generations_all_collected(JNIEnv *jni, bool heap_has_room);

#endif
