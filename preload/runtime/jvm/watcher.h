/* Times the collector's pauses, and runs the library's one thread. After each pause, and once a
 * second, that thread records the objects that died and the heap's size, so that the recording is
 * right even if the program then goes idle. It also collects the garbage when the command asks. */
#ifndef PRELOAD_JVM_WATCHER_H
#define PRELOAD_JVM_WATCHER_H

#include "preload/runtime/jvm/jvm.h"

void watcher_start(JNIEnv *jni);

/* Once jvm.has_ended is set: waits for the thread to end, and takes a last look. */
void watcher_finish(JNIEnv *jni);

/* In bytes, or UINT64_MAX if the JVM does not say. */
uint64_t watcher_heap_used(JNIEnv *jni);

/* Has the thread record the deaths, and returns what is then free of the heap's limit; or
 * UINT64_MAX. Makes no call of the JVM. Not for use inside the profiler. */
uint64_t watcher_room_after_collection(void);

void JNICALL watcher_on_pause_start(jvmtiEnv *jvmti);
void JNICALL watcher_on_pause_end(jvmtiEnv *jvmti);

/* Lists the samples for `heapprof holders`. The thread drops the list again. */
void JNICALL watcher_on_data_dump(jvmtiEnv *jvmti);

/* Waits for its thread, which ends once the recording has been detached. */
void watcher_stop(void);

#endif
