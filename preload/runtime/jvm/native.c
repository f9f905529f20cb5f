/* JVMTI's GetStackTrace deadlocks inside malloc. HotSpot's AsyncGetCallTrace, which was made for
 * signal handlers, does not. It works only while the ClassLoad event is on, and it cannot make
 * method ids, so those are made for each class as it is prepared. */
#include "preload/runtime/jvm/native.h"

#include "preload/host/image.h"
#include "preload/host/next.h"
#include "preload/record/recorder.h"
#include "preload/runtime/jvm/frames.h"
#include "preload/runtime/jvm/note.h"
#include "preload/stack/modules.h"

#include <ucontext.h>

/* No header declares these. */
struct call_frame {
    jint bytecode_index; /* negative in a native method */
    jmethodID method;
};

struct call_trace {
    JNIEnv *jni;
    jint depth; /* negative if the stack cannot be walked now, as during a collection */
    struct call_frame *frames;
};

typedef void call_tracer(struct call_trace *trace, jint limit, const ucontext_t *context);

static call_tracer *trace_calls;

static void make_method_ids(jclass class)
{
    jint count;
    jmethodID *methods;
    if ((*jvm.jvmti)->GetClassMethods(jvm.jvmti, class, &count, &methods) == JVMTI_ERROR_NONE)
        jvm_release(methods);
}

void JNICALL native_on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    (void)jvmti, (void)jni, (void)thread, (void)class;
}

void JNICALL native_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    (void)jvmti, (void)jni, (void)thread;
    /* Entering only keeps what the JVM allocates for us from being charged to the program. */
    struct visit visit;
    bool entered = jvm_enter(&visit);
    make_method_ids(class);
    if (entered)
        profiler_leave(&visit);
}

static void make_ids_for_loaded_classes(JNIEnv *jni)
{
    /* The references come all at once, and -Xcheck:jni counts them at the next JNI call. */
    if (!jvm_push_frame(jni, 1))
        return;
    jint count;
    jclass *classes;
    if ((*jvm.jvmti)->GetLoadedClasses(jvm.jvmti, &count, &classes) == JVMTI_ERROR_NONE) {
        for (jint i = 0; i < count; i++)
            make_method_ids(classes[i]);
        jvm_release(classes);
    }
    (*jni)->PopLocalFrame(jni, NULL);
}

void native_start(JNIEnv *jni)
{
    call_tracer *tracer = (call_tracer *)image_address_of(jvm.image, "AsyncGetCallTrace");
    if (frames_start(jni) && tracer && jvm_listen(JVMTI_EVENT_CLASS_LOAD) &&
        jvm_listen(JVMTI_EVENT_CLASS_PREPARE)) {
        make_ids_for_loaded_classes(jni);
        trace_calls = tracer;
    } else {
        recorder_note(NOTE_JVM, "This version of heapprof cannot read this JVM's methods from "
                                "inside malloc, so native memory has no Java frames.");
    }
}

/* The JVM finds its thread in thread-local storage, and the loader may allocate to look there. That
 * must not happen in the middle of the loader's own work, or of the allocator's. */
static bool may_call_jvm(const struct stack *stack)
{
    unsigned caller = frame_module(stack->frames[0]);
    uintptr_t bias = module_numbered(caller)->bias;
    bool is_loader = caller != NO_MODULE && bias == _r_debug.r_ldbase;
    bool is_allocator = stack->heap == HEAP_MMAP && bias == next.allocator->l_addr;
    return !is_loader && !is_allocator && !stack->in_signal_handler && !LOAD_RELAXED(jvm.has_ended);
}

static NOINLINE bool push_java_frames(struct stack *stack, JNIEnv *jni)
{
    /* Native code that Java called has left a note of the last Java frame, and the walk starts
     * there. Without registers the JVM declines every other case, which are the risky ones. */
    static ucontext_t no_registers;
    struct call_frame frames[STACK_DEPTH_LIMIT + 1];
    struct call_trace trace = {jni, 0, frames};
    trace_calls(&trace, COUNT_OF(frames), &no_registers);
    for (jint i = 0; i < trace.depth; i++)
        stack_push(stack, java_frame(NULL, frames[i].method, frames[i].bytecode_index));
    return trace.depth > 0;
}

void native_amend_stack(struct stack *stack)
{
    size_t native = 0;
    while (native < stack->depth && frame_module(stack->frames[native]) != NO_MODULE)
        native++;
    if (native == stack->depth)
        return;
    JNIEnv *jni = NULL;
    if (may_call_jvm(stack) && (*jvm.vm)->GetEnv(jvm.vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK)
        return; /* some other runtime generated that code */

    /* Compiled Java keeps no frame pointer, so what the unwinder found past it is junk. */
    stack->depth = native;
    stack->flags &= ~(STACK_CUT | STACK_CUT_REASONS);
    if (!jni || !trace_calls || !push_java_frames(stack, jni))
        stack_push(stack, unknown_java_frame());
}
