#include "preload/runtime/jvm/heap.h"

#include "format/java_names.h"
#include "preload/record/recorder.h"
#include "preload/runtime/jvm/frames.h"
#include "preload/runtime/jvm/generations.h"
#include "preload/runtime/jvm/humongous.h"
#include "preload/runtime/jvm/interval.h"
#include "preload/runtime/jvm/listing.h"
#include "preload/runtime/jvm/objects.h"
#include "preload/runtime/jvm/watcher.h"

#define NOTE_JAVA_HEAP "java-heap"

enum { FIRST_VERSION_WITH_SAMPLER = 11 };

static const jvmtiCapabilities sampling = {.can_generate_sampled_object_alloc_events = 1};

static void name_class(char name[JAVA_NAME_SIZE], jclass class)
{
    char *signature = NULL;
    jvm_settle((*jvm.jvmti)->GetClassSignature(jvm.jvmti, class, &signature, NULL), &signature);
    java_type_name(name, signature ? signature : "");
    jvm_release(signature);
}

static void record(JNIEnv *jni, jobject object, jclass class, size_t size, struct weight weight)
{
    struct stack *stack = stack_borrow(HEAP_JAVA);
    if (!stack)
        return;
    char type[JAVA_NAME_SIZE];
    name_class(type, class);
    stack->type = type;
    push_java_stack(stack, jni);
    struct sample sample;
    bool recorded = recorder_allocated(stack, weight, &sample);
    stack_return(stack);
    if (recorded && !humongous_follow(object, size, &sample))
        objects_follow(jni, object, &sample);
}

void JNICALL heap_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                            jclass class, jlong size)
{
    (void)jvmti, (void)thread;
    struct visit visit;
    if (!jvm_enter(&visit))
        return;
    struct weight weight;
    if (interval_take(size, &weight)) {
        /* What a collection freed goes in before what follows it, or the peak would read high. */
        objects_sweep_if_due(jni);
        if (generations_hide_young_deaths())
            objects_fit_into(watcher_heap_used(jni));
        record(jni, object, class, size, weight);
    }
    profiler_leave(&visit);
}

void heap_start(void)
{
    if (jvm.version < FIRST_VERSION_WITH_SAMPLER) {
        recorder_note(NOTE_JAVA_HEAP, "The Java heap was not recorded, because a JVM can sample it "
                                      "only since Java 11. Native memory was.");
    } else if ((*jvm.jvmti)->AddCapabilities(jvm.jvmti, &sampling) != JVMTI_ERROR_NONE) {
        recorder_note(NOTE_JAVA_HEAP, "The Java heap was not recorded, because another agent has "
                                      "the JVM's one allocation sampler. Native memory was.");
    } else {
        humongous_start();
        interval_start();
        jvm_listen(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
        jvm_listen(JVMTI_EVENT_DATA_DUMP_REQUEST);
    }
}

void heap_stop(JNIEnv *jni)
{
    (*jvm.jvmti)->RelinquishCapabilities(jvm.jvmti, &sampling);
    listing_drop(jni);
    humongous_forget();
    objects_forget(jni);
}
