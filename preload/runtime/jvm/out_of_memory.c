/* No one way shows them all:
 *
 *   those that the JVM throws ready-made       JVMTI's ResourceExhausted
 *   those that are constructed                 JVM_FillInStackTrace, from Throwable's constructor
 *   -XX:+ExitOnOutOfMemoryError and CrashOn    the line that the JVM writes before it ends */
#include "preload/runtime/jvm/out_of_memory.h"

#include "format/text.h"
#include "preload/host/image.h"
#include "preload/host/redirect.h"
#include "preload/record/recorder.h"
#include "preload/runtime/jvm/attach.h"
#include "preload/runtime/jvm/frames.h"
#include "preload/runtime/jvm/logging.h"
#include "preload/runtime/jvm/vm_structs.h"
#include "preload/runtime/jvm/watcher.h"
#include "preload/track/capture.h"

#include <unistd.h>

/* Enough to get past the constructors, to the method that throws. */
enum { THROWER_DEPTH = 10 };

static jclass error_class;
static ssize_t (*real_write)(int, const void *, size_t);

static uint64_t size_flag(const char *name)
{
    const size_t *size = vm_flag(name);
    return size && *size < SIZE_MAX / 2 ? *size : 0;
}

/* By the JVM's own message, of which `size` bytes are there. */
static struct shortage_record shortage_called(const char *message, size_t size)
{
    static const struct {
        const char *start, *flag;
        enum shortage_kind kind;
    } messages[] = {
        {"Java heap space", "MaxHeapSize", SHORTAGE_JAVA_HEAP},
        {"GC overhead limit", "MaxHeapSize", SHORTAGE_GC_OVERHEAD},
        {"Requested array size", NULL, SHORTAGE_JAVA_ARRAY},
        {"Metaspace", "MaxMetaspaceSize", SHORTAGE_METASPACE},
        {"Compressed class space", "CompressedClassSpaceSize", SHORTAGE_CLASS_SPACE},
    };
    struct shortage_record shortage = {.kind = SHORTAGE_JAVA_OTHER};
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        size_t length = strlen(messages[i].start);
        if (size >= length && strncmp(message, messages[i].start, length) == 0) {
            shortage.kind = messages[i].kind;
            shortage.limit = messages[i].flag ? size_flag(messages[i].flag) : 0;
        }
    }
    if (shortage.kind == SHORTAGE_JAVA_HEAP || shortage.kind == SHORTAGE_GC_OVERHEAD) {
        uint64_t room = watcher_room_after_collection();
        shortage.used = room <= shortage.limit ? shortage.limit - room : 0;
    }
    return shortage;
}

/* With no JNIEnv, the thread is inside the JVM, as it is for a malloc. */
static void record(JNIEnv *jni, struct shortage_record shortage)
{
    struct visit visit;
    if (!jvm_enter(&visit))
        return;
    struct stack *stack = jni ? stack_borrow(HEAP_JAVA) : capture_stack(HEAP_JAVA);
    if (stack && jni)
        push_java_stack(stack, jni);
    recorder_shortage(stack, shortage);
    if (stack)
        stack_return(stack);
    profiler_leave(&visit);
}

void JNICALL out_of_memory_on_exhaustion(jvmtiEnv *jvmti, JNIEnv *jni, jint flags,
                                         const void *reserved, const char *message)
{
    (void)jvmti, (void)reserved;
    if (message && !(flags & JVMTI_RESOURCE_EXHAUSTED_THREADS))
        record(jni, shortage_called(message, strlen(message)));
}

static ssize_t observing_write(int file, const void *bytes, size_t size)
{
    static const char *const farewells[] = {"Terminating due to java.lang.OutOfMemoryError: ",
                                            "Aborting due to java.lang.OutOfMemoryError: "};
    for (size_t i = 0; i < COUNT_OF(farewells); i++) {
        size_t length = strlen(farewells[i]);
        if (file <= STDERR_FILENO && size > length && memcmp(bytes, farewells[i], length) == 0)
            record(NULL, shortage_called((const char *)bytes + length, size - length));
    }
    return real_write(file, bytes, size);
}

/* The names changed after JDK 8. */
static jfieldID static_field(JNIEnv *jni, jclass class, const char *name, const char *old_name,
                             const char *type)
{
    jfieldID field = (*jni)->GetStaticFieldID(jni, class, jvm.version > 8 ? name : old_name, type);
    return jvm_threw(jni) ? NULL : field;
}

/* `reserve` is java.nio.Bits.reserveMemory. */
static void measure_direct_buffers(JNIEnv *jni, jmethodID reserve, struct shortage_record *shortage)
{
    jclass bits;
    if ((*jvm.jvmti)->GetMethodDeclaringClass(jvm.jvmti, reserve, &bits) != JVMTI_ERROR_NONE)
        return;
    jfieldID limit = static_field(jni, bits, "MAX_MEMORY", "maxMemory", "J");
    jfieldID total = static_field(jni, bits, "TOTAL_CAPACITY", "totalCapacity",
                                  "Ljava/util/concurrent/atomic/AtomicLong;");
    jobject counter = total ? (*jni)->GetStaticObjectField(jni, bits, total) : NULL;
    if (!limit || !counter)
        return;
    shortage->kind = SHORTAGE_DIRECT_BUFFERS;
    shortage->limit = (*jni)->GetStaticLongField(jni, bits, limit);
    jfieldID value = (*jni)->GetFieldID(jni, (*jni)->GetObjectClass(jni, counter), "value", "J");
    shortage->used = jvm_threw(jni) ? 0 : (*jni)->GetLongField(jni, counter, value);
}

/* The error has no message yet, so its kind is told by who makes it. Returns false if a failed
 * malloc has said it all. */
static bool classify(JNIEnv *jni, struct shortage_record *shortage)
{
    jvmtiFrameInfo frames[THROWER_DEPTH];
    jint depth = 0;
    (*jvm.jvmti)->GetStackTrace(jvm.jvmti, NULL, 0, THROWER_DEPTH, frames, &depth);
    bool is_new = true, is_constructing = true;
    for (jint i = 0; i < depth && is_constructing; i++) {
        char *name = NULL;
        jvm_settle((*jvm.jvmti)->GetMethodName(jvm.jvmti, frames[i].method, &name, NULL, NULL),
                   &name);
        if (!name)
            break;
        is_constructing = strcmp(name, "<init>") == 0 || strcmp(name, "fillInStackTrace") == 0;
        if (strcmp(name, "reserveMemory") == 0)
            measure_direct_buffers(jni, frames[i].method, shortage);
        else if (strcmp(name, "start0") == 0)
            shortage->kind = SHORTAGE_JAVA_THREAD;
        else if (after_prefix(name, "huge") || strcmp(name, "newCapacity") == 0)
            shortage->kind = SHORTAGE_JAVA_ARRAY;
        is_new = !after_prefix(name, "allocateMemory") && !after_prefix(name, "reallocateMemory");
        jvm_release(name);
    }
    return is_new;
}

void jvm_constructs_throwable(JNIEnv *jni, void *throwable)
{
    jclass class = __atomic_load_n(&error_class, __ATOMIC_ACQUIRE);
    if (likely(!class || !(*jni)->IsInstanceOf(jni, throwable, class)) ||
        !jvm_push_frame(jni, THROWER_DEPTH))
        return;
    struct shortage_record shortage = {.kind = SHORTAGE_JAVA_OTHER};
    if (classify(jni, &shortage))
        record(jni, shortage);
    (*jni)->PopLocalFrame(jni, NULL);
}

void out_of_memory_start(JNIEnv *jni)
{
    static const jvmtiCapabilities events = {.can_generate_resource_exhaustion_heap_events = 1};
    jclass class = error_class ? NULL : (*jni)->FindClass(jni, "java/lang/OutOfMemoryError");
    if (!jvm_threw(jni) && class)
        __atomic_store_n(&error_class, (*jni)->NewGlobalRef(jni, class), __ATOMIC_RELEASE);
    if (logging_mute_jvmti(jni) &&
        (*jvm.jvmti)->AddCapabilities(jvm.jvmti, &events) == JVMTI_ERROR_NONE)
        jvm_listen(JVMTI_EVENT_RESOURCE_EXHAUSTED);
    if (vm_flag_is_on("ExitOnOutOfMemoryError") || vm_flag_is_on("CrashOnOutOfMemoryError")) {
        real_write = image_address_of(image_defining(NULL, "write"), "write");
        redirect_calls(jvm.image, "write", observing_write);
    }
}
