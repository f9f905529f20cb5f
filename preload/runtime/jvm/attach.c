#include "preload/runtime/jvm/attach.h"

#include "format/text.h"
#include "preload/host/image.h"
#include "preload/record/recorder.h"
#include "preload/runtime/jvm/frames.h"
#include "preload/runtime/jvm/heap.h"
#include "preload/runtime/jvm/interval.h"
#include "preload/runtime/jvm/native.h"
#include "preload/runtime/jvm/note.h"
#include "preload/runtime/jvm/out_of_memory.h"
#include "preload/runtime/jvm/watcher.h"
#include "preload/stack/unwind.h"

#include <dlfcn.h>

enum { OLDEST_VERSION = 8, LOCAL_REFERENCES = 32 };

/* NULL for any other JVM. */
static const struct link_map *hotspot_image(void)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)(*jvm.vm)->GetEnv, &found) != 0)
        return NULL;
    return image_symbol(found.dlfo_link_map, "gHotSpotVMStructs") ? found.dlfo_link_map : NULL;
}

/* JVMTI has had the JDK's own version since JDK 9, and was at 1 before. */
static int feature_version(void)
{
    jint version = 0;
    (*jvm.jvmti)->GetVersionNumber(jvm.jvmti, &version);
    int major = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
    return GREATER(major, OLDEST_VERSION);
}

static void append_property(struct fixed_text *text, const char *key, const char *after)
{
    char *value = NULL;
    jvm_settle((*jvm.jvmti)->GetSystemProperty(jvm.jvmti, key, &value), &value);
    append(text, value ? value : "");
    append(text, after);
    jvm_release(value);
}

static void record_version(void)
{
    char buffer[200];
    struct fixed_text text = fixed_text_in(buffer, sizeof buffer);
    append(&text, "Java ");
    append_number(&text, jvm.version);
    append(&text, " (");
    append_property(&text, "java.vm.name", " ");
    append_property(&text, "java.vm.version", ")");
    recorder_fact(FACT_RUNTIME, buffer);
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti;
    STORE_RELAXED(jvm.has_ended, true);
    watcher_finish(jni);
}

/* None of these capabilities slows compiled code or turns off class data sharing. */
static bool prepare_events(void)
{
    static const jvmtiCapabilities capabilities = {
        .can_get_source_file_name = 1,
        .can_get_line_numbers = 1,
        .can_generate_garbage_collection_events = 1,
    };
    static const jvmtiEventCallbacks callbacks = {
        .VMDeath = on_vm_death,
        .ThreadStart = interval_on_thread_start,
        .SampledObjectAlloc = heap_on_sample,
        .ClassLoad = native_on_class_load,
        .ClassPrepare = native_on_class_prepare,
        .ResourceExhausted = out_of_memory_on_exhaustion,
        .DataDumpRequest = watcher_on_data_dump,
        .GarbageCollectionStart = watcher_on_pause_start,
        .GarbageCollectionFinish = watcher_on_pause_end,
    };
    jvmtiEnv *jvmti = jvm.jvmti;
    return (*jvmti)->AddCapabilities(jvmti, &capabilities) == JVMTI_ERROR_NONE &&
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) == JVMTI_ERROR_NONE &&
           jvm_listen(JVMTI_EVENT_VM_DEATH);
}

static void start(JNIEnv *jni)
{
    jvm.version = feature_version();
    record_version();
    native_start(jni);
    jvm.runtime.amend_stack = native_amend_stack;
    unwinder_leave_generated_code();
    runtime_attach(&jvm.runtime);
    watcher_start(jni);
    out_of_memory_start(jni);
    heap_start();
}

bool jvm_attach(JNIEnv *jni)
{
    jvm.image = (*jni)->GetJavaVM(jni, &jvm.vm) == JNI_OK ? hotspot_image() : NULL;
    jint status = !jvm.image  ? JNI_ERR
                  : jvm.jvmti ? JNI_OK
                              : (*jvm.vm)->GetEnv(jvm.vm, (void **)&jvm.jvmti, JVMTI_VERSION_1_2);
    /* Classes are loaded before the JVM is ready for agents: for --add-modules, for one. */
    if (status == JNI_EDETACHED)
        return false;

    if (status == JNI_OK && prepare_events() && jvm_push_frame(jni, LOCAL_REFERENCES)) {
        start(jni);
        (*jni)->PopLocalFrame(jni, NULL);
    } else {
        recorder_note(NOTE_JVM, "This JVM is not HotSpot, or has no JVMTI, so only its native "
                                "memory was recorded, without Java frames.");
    }
    return true;
}

void jvm_leave(JNIEnv *jni)
{
    if (!jvm.jvmti)
        return;
    for (jvmtiEvent event = JVMTI_MIN_EVENT_TYPE_VAL; event <= JVMTI_MAX_EVENT_TYPE_VAL; event++)
        (*jvm.jvmti)->SetEventNotificationMode(jvm.jvmti, JVMTI_DISABLE, event, NULL);
    watcher_stop();
    heap_stop(jni);
    frames_forget();
}
