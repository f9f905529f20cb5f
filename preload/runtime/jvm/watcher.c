#include "preload/runtime/jvm/watcher.h"

#include "preload/base/sys.h"
#include "preload/runtime/jvm/humongous.h"
#include "preload/runtime/jvm/objects.h"
#include "preload/track/monitor.h"

enum { PERIOD_MS = 1000, RETRY_MS = 20, PATIENCE_MS = 500 };

/* Futexes. A JVMTI monitor would make the collector wait for our thread. */
static int wakings, is_running;

/* The JVM pauses for one collection at a time. */
static uint64_t pause_start, paused_us, pauses;

/* java.lang.Runtime */
static struct {
    jobject instance;
    jmethodID total, free, limit;
} runtime;

static void wait_for_change(int *word, int value, long milliseconds)
{
    struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    SYS(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &limit);
}

static void add_and_wake(int *word, int change)
{
    __atomic_add_fetch(word, change, __ATOMIC_RELEASE);
    SYS(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

static void report_pauses(void)
{
    monitor_report(VITAL_GC_TIME, paused_us);
    monitor_report(VITAL_GC_COUNT, pauses);
}

/* JVMTI allows these two no JNI call, and hardly any of its own. */
void JNICALL watcher_on_pause_start(jvmtiEnv *jvmti)
{
    (void)jvmti;
    pause_start = sys_clock_us(CLOCK_MONOTONIC);
    humongous_before_pause();
}

void JNICALL watcher_on_pause_end(jvmtiEnv *jvmti)
{
    (void)jvmti;
    humongous_after_pause();
    if (pause_start)
        paused_us += sys_clock_us(CLOCK_MONOTONIC) - pause_start;
    pauses++;
    report_pauses();
    objects_may_have_died();
    add_and_wake(&wakings, 1);
}

static bool find_method(JNIEnv *jni, jclass class, const char *name, jmethodID *method)
{
    *method = (*jni)->GetMethodID(jni, class, name, "()J");
    return !jvm_threw(jni);
}

static void find_runtime(JNIEnv *jni)
{
    jclass class = (*jni)->FindClass(jni, "java/lang/Runtime");
    if (jvm_threw(jni) || !find_method(jni, class, "totalMemory", &runtime.total) ||
        !find_method(jni, class, "freeMemory", &runtime.free) ||
        !find_method(jni, class, "maxMemory", &runtime.limit))
        return;
    jmethodID get = (*jni)->GetStaticMethodID(jni, class, "getRuntime", "()Ljava/lang/Runtime;");
    if (jvm_threw(jni))
        return;
    jobject instance = (*jni)->CallStaticObjectMethod(jni, class, get);
    if (!jvm_threw(jni))
        runtime.instance = (*jni)->NewGlobalRef(jni, instance);
}

static bool ask_runtime(JNIEnv *jni, jmethodID method, jlong *bytes)
{
    *bytes = (*jni)->CallLongMethod(jni, runtime.instance, method);
    return !jvm_threw(jni);
}

static void report_heap(JNIEnv *jni)
{
    jlong total, free, limit;
    if (!runtime.instance || !ask_runtime(jni, runtime.free, &free) ||
        !ask_runtime(jni, runtime.total, &total) || !ask_runtime(jni, runtime.limit, &limit) ||
        total < free)
        return;
    monitor_report(VITAL_RUNTIME_HEAP_USED, total - free);
    monitor_report(VITAL_RUNTIME_HEAP_LIMIT, limit);
}

static void JNICALL watch(jvmtiEnv *jvmti, JNIEnv *jni, void *unused)
{
    (void)jvmti, (void)unused;
    for (;;) {
        int seen = __atomic_load_n(&wakings, __ATOMIC_ACQUIRE);
        struct visit visit;
        if (LOAD_RELAXED(jvm.has_ended) || !jvm_enter(&visit))
            break;
        bool is_swept = objects_sweep_if_due(jni);
        report_heap(jni);
        profiler_leave(&visit);
        monitor_poll(recorder_clock());
        wait_for_change(&wakings, seen, is_swept ? PERIOD_MS : RETRY_MS);
    }
    add_and_wake(&is_running, -1);
}

/* In the system's group, where the program does not count it. NULL on failure. */
static jthread new_thread(JNIEnv *jni)
{
    jint count = 0;
    jthreadGroup *groups = NULL;
    if ((*jvm.jvmti)->GetTopThreadGroups(jvm.jvmti, &count, &groups) != JVMTI_ERROR_NONE)
        return NULL;
    jthreadGroup group = count > 0 ? groups[0] : NULL;
    jvm_release(groups);

    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    if (jvm_threw(jni))
        return NULL;
    jmethodID constructor =
        (*jni)->GetMethodID(jni, class, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
    if (jvm_threw(jni))
        return NULL;
    jstring name = (*jni)->NewStringUTF(jni, "heapprof");
    if (jvm_threw(jni))
        return NULL;
    jthread thread = (*jni)->NewObject(jni, class, constructor, group, name);
    return jvm_threw(jni) ? NULL : thread;
}

void watcher_start(JNIEnv *jni)
{
    report_pauses();
    jvm_listen(JVMTI_EVENT_GARBAGE_COLLECTION_START);
    jvm_listen(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
    if (!runtime.instance)
        find_runtime(jni);

    /* An agent's thread is a daemon, and is hidden from Thread.getAllStackTraces. Without it, the
     * threads that allocate still record the deaths. */
    jthread thread = new_thread(jni);
    STORE_RELAXED(is_running, 1);
    if (!thread ||
        (*jvm.jvmti)->RunAgentThread(jvm.jvmti, thread, watch, NULL, JVMTI_THREAD_NORM_PRIORITY) !=
            JVMTI_ERROR_NONE)
        STORE_RELAXED(is_running, 0);
}

void watcher_finish(JNIEnv *jni)
{
    struct visit visit;
    if (!jvm_enter(&visit))
        return;
    /* An exiting JVM gives 300 ms to any thread that is still in native code. */
    add_and_wake(&wakings, 1);
    wait_for_change(&is_running, 1, PATIENCE_MS);
    objects_sweep(jni);
    report_heap(jni);
    profiler_leave(&visit);
}

void watcher_stop(void)
{
    add_and_wake(&wakings, 1);
    while (__atomic_load_n(&is_running, __ATOMIC_ACQUIRE))
        wait_for_change(&is_running, 1, PATIENCE_MS);
    pause_start = 0;
}
