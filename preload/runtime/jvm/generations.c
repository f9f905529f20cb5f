/* G1, Parallel and Serial find the old generation's dead in pauses, which they count. ZGC and
 * Shenandoah do so beside the program, but clear weak references at no other time: there, an object
 * that nothing points at tells when a cycle has finished marking. */
#include "preload/runtime/jvm/generations.h"

#include "preload/runtime/jvm/vm_structs.h"

#include <string.h>

enum { FIRST_VERSION_WITH_ONLY_GENERATIONAL_ZGC = 24 };

/* Of full collections, and of G1's remark and cleanup. */
static const int64_t *full_pauses, *marking_pauses;
static int64_t pauses_seen;

static jclass canary_class; /* NULL unless the collector is concurrent */
static jweak canary;
static bool hides_young_deaths;

static bool start_canary(JNIEnv *jni)
{
    if (canary_class)
        return true;
    jclass class = (*jni)->FindClass(jni, "java/lang/Object");
    canary_class = jvm_threw(jni) ? NULL : (*jni)->NewGlobalRef(jni, class);
    return canary_class;
}

bool generations_start(JNIEnv *jni)
{
    if (vm_flag_is_on("UseZGC")) {
        hides_young_deaths = jvm.version >= FIRST_VERSION_WITH_ONLY_GENERATIONAL_ZGC ||
                             vm_flag_is_on("ZGenerational");
        return start_canary(jni);
    }
    if (vm_flag_is_on("UseShenandoahGC")) {
        const char *const *mode = vm_flag("ShenandoahGCMode");
        return mode && *mode && strcmp(*mode, "generational") != 0 && start_canary(jni);
    }
    full_pauses = vm_counter("sun.gc.collector.1.invocations");
    marking_pauses = vm_counter("sun.gc.collector.2.invocations");
    generations_all_collected(jni, false); /* those before a late start do not count */
    return full_pauses;
}

bool generations_hide_young_deaths(void)
{
    return hides_young_deaths;
}

static bool canary_has_died(JNIEnv *jni, bool heap_has_room)
{
    bool has_died = canary && (*jni)->IsSameObject(jni, canary, NULL);
    if (has_died) {
        (*jni)->DeleteWeakGlobalRef(jni, canary);
        canary = NULL;
    }
    /* The OutOfMemoryError must not be ours. */
    if (!canary && heap_has_room) {
        jobject object = (*jni)->AllocObject(jni, canary_class);
        canary = jvm_threw(jni) ? NULL : (*jni)->NewWeakGlobalRef(jni, object);
        jvm_threw(jni);
        (*jni)->DeleteLocalRef(jni, object);
    }
    return has_died;
}

bool generations_all_collected(JNIEnv *jni, bool heap_has_room)
{
    if (canary_class)
        return canary_has_died(jni, heap_has_room);
    /* A pause is counted as it starts, and the sweep that follows waits for its end. */
    int64_t pauses = (full_pauses ? LOAD_RELAXED(*full_pauses) : 0) +
                     (marking_pauses ? LOAD_RELAXED(*marking_pauses) : 0);
    bool are_new = pauses != pauses_seen;
    pauses_seen = pauses;
    return are_new;
}
