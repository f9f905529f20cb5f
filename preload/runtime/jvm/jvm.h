/* The attached JVM, as the files of this folder share it.
 *
 *   hook -> attach -+-> heap -> interval              the Java heap, through JVMTI's sampler
 *                   |    `----> objects, humongous    the samples that are still alive
 *                   +-> watcher ---^                  collections, and the deaths that they cause
 *                   |    `----> generations           which of them looked at the whole heap
 *                   +-> out_of_memory -> logging      each OutOfMemoryError
 *                   `-> native                        Java frames for malloc and mmap
 *
 * Heap and native name their frames through frames.h. A JNI or JVMTI call may wait for a
 * collection, so none is made under a lock of ours, and none that can wait is made inside malloc.
 */
#ifndef PRELOAD_JVM_H
#define PRELOAD_JVM_H

#include "preload/base/compiler.h"
#include "preload/track/profiler.h"
#include "preload/track/runtime.h"

#include <jvmti.h>
#include <link.h>

struct jvm {
    JavaVM *vm;
    jvmtiEnv *jvmti;
    const struct link_map *image; /* libjvm.so */
    int version;                  /* 8, 11, 17, ... */
    struct runtime runtime;
    bool has_ended;
};

extern HIDDEN struct jvm jvm;

/* profiler_enter for the JVM's callbacks. It also fails in a forked child. */
bool jvm_enter(struct visit *visit);

static inline bool jvm_listen(jvmtiEvent event)
{
    return (*jvm.jvmti)->SetEventNotificationMode(jvm.jvmti, JVMTI_ENABLE, event, NULL) ==
           JVMTI_ERROR_NONE;
}

/* For what JVMTI returned. Takes NULL. */
static inline void jvm_release(void *memory)
{
    (*jvm.jvmti)->Deallocate(jvm.jvmti, memory);
}

/* After an error, what a JVMTI function left in *text is undefined. This makes it NULL. */
static inline void jvm_settle(jvmtiError error, char **text)
{
    if (error != JVMTI_ERROR_NONE)
        *text = NULL;
}

/* Whether the last JNI call threw. The program never sees the exception. */
static inline bool jvm_threw(JNIEnv *jni)
{
    bool threw = (*jni)->ExceptionCheck(jni);
    if (threw)
        (*jni)->ExceptionClear(jni);
    return threw;
}

/* The local references that are made from now on last until PopLocalFrame. */
static inline bool jvm_push_frame(JNIEnv *jni, jint references)
{
    jint status = (*jni)->PushLocalFrame(jni, references);
    return !jvm_threw(jni) && status == JNI_OK;
}

#endif
