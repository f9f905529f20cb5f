#include "preload/runtime/jvm/heap.h"

#include "preload/host/settings.h"
#include "preload/record/recorder.h"
#include "preload/runtime/jvm/frames.h"
#include "preload/runtime/jvm/names.h"
#include "preload/runtime/jvm/objects.h"
#include "preload/track/sampler.h"

#define NOTE_JAVA_HEAP "java-heap"

enum {
    FIRST_VERSION_WITH_SAMPLER = 11,
    JVM_DEFAULT_INTERVAL = 512 * 1024,
    FIRST_AUTO_INTERVAL = 32 * 1024,
    SAMPLES_AT_FIRST = 128,
};

static uint32_t interval;
static uint64_t bytes_so_far;

/* The JVM has one interval, but draws a thread's countdown when the thread starts and just before
 * each of its samples. 0 in a thread that is older than our interval. */
static __thread uint32_t drawn_with;

static void set_interval(uint32_t bytes)
{
    STORE_RELAXED(interval, bytes);
    /* To the JVM, it is 0 that means every object. */
    (*jvm.jvmti)->SetHeapSamplingInterval(jvm.jvmti, bytes == 1 ? 0 : (jint)bytes);
}

/* The automatic interval doubles as the program allocates. One thread at a time changes it. */
static void widen_interval(uint64_t bytes)
{
    static bool widening;
    if (settings.interval != INTERVAL_AUTO || LOAD_RELAXED(interval) >= AUTO_INTERVAL_LIMIT)
        return;
    uint64_t share = ADD_RELAXED(bytes_so_far, bytes) / SAMPLES_AT_FIRST;
    if (__atomic_exchange_n(&widening, true, __ATOMIC_ACQUIRE))
        return;
    if (share > interval && interval < AUTO_INTERVAL_LIMIT)
        set_interval(2 * interval);
    __atomic_store_n(&widening, false, __ATOMIC_RELEASE);
}

void JNICALL heap_on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    drawn_with = LOAD_RELAXED(interval);
}

static void push_java_frames(struct stack *stack, JNIEnv *jni)
{
    jvmtiFrameInfo frames[STACK_DEPTH_LIMIT + 1];
    jint depth = 0;
    if ((*jvm.jvmti)->GetStackTrace(jvm.jvmti, NULL, 0, COUNT_OF(frames), frames, &depth) !=
        JVMTI_ERROR_NONE)
        depth = 0;
    for (jint i = 0; i < depth; i++)
        stack_push(stack, java_frame(jni, frames[i].method, frames[i].location));
    if (depth == 0)
        stack_push(stack, unknown_java_frame());
}

static void name_class(char name[JAVA_NAME_SIZE], jclass class)
{
    char *signature = NULL;
    (*jvm.jvmti)->GetClassSignature(jvm.jvmti, class, &signature, NULL);
    java_type_name(name, signature ? signature : "");
    jvm_release(signature);
}

static void record(JNIEnv *jni, jobject object, jclass class, struct weight weight)
{
    struct stack *stack = stack_borrow(HEAP_JAVA);
    if (!stack)
        return;
    char type[JAVA_NAME_SIZE];
    name_class(type, class);
    stack->type = type;
    push_java_frames(stack, jni);
    struct sample sample;
    bool recorded = recorder_allocated(stack, weight, &sample);
    stack_return(stack);
    if (recorded)
        objects_follow(jni, object, &sample);
}

void JNICALL heap_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                            jclass class, jlong size)
{
    (void)jvmti, (void)thread;
    uint32_t picked_with = drawn_with ? drawn_with : JVM_DEFAULT_INTERVAL;
    drawn_with = LOAD_RELAXED(interval);
    struct visit visit;
    if (!jvm_enter(&visit))
        return;
    /* What a collection freed goes in before what follows it, or the peak would read high. */
    objects_sweep_if_due(jni);
    struct weight weight = sampler_weigh(size, picked_with);
    record(jni, object, class, weight);
    widen_interval(weight.bytes);
    profiler_leave(&visit);
}

void heap_start(void)
{
    static const jvmtiCapabilities sampling = {.can_generate_sampled_object_alloc_events = 1};
    if (jvm.version < FIRST_VERSION_WITH_SAMPLER) {
        recorder_note(NOTE_JAVA_HEAP, "The Java heap was not recorded, because a JVM can sample it "
                                      "only since Java 11. Native memory was.");
    } else if ((*jvm.jvmti)->AddCapabilities(jvm.jvmti, &sampling) != JVMTI_ERROR_NONE) {
        recorder_note(NOTE_JAVA_HEAP, "The Java heap was not recorded, because another agent has "
                                      "the JVM's one allocation sampler. Native memory was.");
    } else {
        set_interval(settings.interval == INTERVAL_AUTO ? FIRST_AUTO_INTERVAL
                                                        : LESSER(settings.interval, INT32_MAX));
        jvm_listen(JVMTI_EVENT_THREAD_START);
        jvm_listen(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
    }
}
