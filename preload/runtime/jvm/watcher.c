#include "preload/runtime/jvm/watcher.h"

#include "preload/base/sys.h"
#include "preload/runtime/jvm/generations.h"
#include "preload/runtime/jvm/humongous.h"
#include "preload/runtime/jvm/listing.h"
#include "preload/runtime/jvm/objects.h"
#include "preload/track/monitor.h"

enum { PERIOD_MS = 1000, RETRY_MS = 20, PATIENCE_MS = 500 };

/* A program that catches OutOfMemoryError again and again is held up only for the first few. */
enum { MOST_WAITS = 16 };

/* Far more than one object needs, since a thread takes a whole buffer or page for it. */
enum { CANARY_ROOM = 8 << 20 };

/* Futexes. A JVMTI monitor would make the collector wait for our thread. */
static int wakings, is_running, looks_wanted, looks_taken;

static uint64_t heap_room = UINT64_MAX, requests_answered;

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
    SYS(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX);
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

uint64_t watcher_heap_used(JNIEnv *jni)
{
    jlong total, free;
    bool is_known = runtime.instance && ask_runtime(jni, runtime.free, &free) &&
                    ask_runtime(jni, runtime.total, &total) && total >= free;
    return is_known ? (uint64_t)(total - free) : UINT64_MAX;
}

static uint64_t report_heap(JNIEnv *jni)
{
    jlong limit, committed;
    uint64_t used = watcher_heap_used(jni);
    if (used == UINT64_MAX || !ask_runtime(jni, runtime.limit, &limit) ||
        !ask_runtime(jni, runtime.total, &committed))
        return 0;
    monitor_report(VITAL_RUNTIME_HEAP_COMMITTED, committed);
    monitor_report(VITAL_RUNTIME_HEAP_USED, used);
    monitor_report(VITAL_RUNTIME_HEAP_LIMIT, limit);
    STORE_RELAXED(heap_room, limit - LESSER(used, (uint64_t)limit));
    return used;
}

/* Records the deaths and the heap's size. Returns false if some are left for later. `forced_at` is
 * when a collection was forced, or 0. */
static bool look(JNIEnv *jni, bool must_sweep, uint64_t forced_at)
{
    static bool is_unswept; /* since a collection of the whole heap */
    static uint64_t collected_at, judged_us;
    if (generations_all_collected(jni, LOAD_RELAXED(heap_room) > CANARY_ROOM) || forced_at) {
        /* A concurrent one has started since the last one ended, but it is not known when. */
        judged_us = forced_at ?: GREATER(collected_at, 1);
        collected_at = recorder_clock();
        is_unswept = true;
    }
    bool is_swept = is_unswept || must_sweep ? objects_sweep(jni, is_unswept ? judged_us : 0)
                                             : objects_sweep_if_due(jni);
    uint64_t used = report_heap(jni);
    if (generations_hide_young_deaths() && used > 0)
        objects_fit_into(used);
    if (is_unswept && is_swept) {
        is_unswept = false;
        monitor_report(VITAL_COLLECTED_AT, recorder_clock());
        monitor_report(VITAL_RUNTIME_HEAP_KEPT,
                       LESSER(used, recorder_totals(HEAP_JAVA).live_bytes));
    }
    return is_swept;
}

/* Outside the profiler, since the pause calls back into it. */
static bool collect_if_asked(void)
{
    struct visit visit;
    if (!jvm_enter(&visit))
        return false;
    uint64_t asked = recorder_collections_asked();
    profiler_leave(&visit);
    if (asked <= requests_answered)
        return false;
    requests_answered = asked;
    return (*jvm.jvmti)->ForceGarbageCollection(jvm.jvmti) == JVMTI_ERROR_NONE;
}

static void JNICALL watch(jvmtiEnv *jvmti, JNIEnv *jni, void *unused)
{
    (void)jvmti, (void)unused;
    for (bool is_answering = false; !LOAD_RELAXED(jvm.has_ended);) {
        uint64_t now = recorder_clock();
        bool was_asked = collect_if_asked();
        int seen = __atomic_load_n(&wakings, __ATOMIC_ACQUIRE);
        int wanted = __atomic_load_n(&looks_wanted, __ATOMIC_ACQUIRE);
        struct visit visit;
        if (!jvm_enter(&visit))
            break;
        bool is_swept = look(jni, wanted != looks_taken, was_asked ? now : 0);
        listing_drop_if_due(jni);
        profiler_leave(&visit);
        is_answering |= was_asked;
        if (is_answering && is_swept) {
            monitor_report(VITAL_COLLECTIONS_ANSWERED, requests_answered);
            monitor_record(AT_OTHER_CALL);
            is_answering = false;
        }
        monitor_poll(recorder_clock());
        if (is_swept && wanted != looks_taken)
            add_and_wake(&looks_taken, wanted - looks_taken);
        if (!LOAD_RELAXED(jvm.has_ended))
            wait_for_change(&wakings, seen, is_swept ? PERIOD_MS : RETRY_MS);
    }
    add_and_wake(&is_running, -1);
}

/* SIGQUIT makes the same request, on another thread. */
static bool is_attach_listener(void)
{
    jvmtiThreadInfo thread = {0};
    jvm_settle((*jvm.jvmti)->GetThreadInfo(jvm.jvmti, NULL, &thread), &thread.name);
    bool is_listener = thread.name && strcmp(thread.name, "Attach Listener") == 0;
    jvm_release(thread.name);
    return is_listener;
}

void JNICALL watcher_on_data_dump(jvmtiEnv *jvmti)
{
    (void)jvmti;
    enum { LOCAL_REFERENCES = 8 };
    JNIEnv *jni;
    struct visit visit;
    if (!LOAD_RELAXED(is_running) || !jvm_enter(&visit))
        return;
    if ((*jvm.vm)->GetEnv(jvm.vm, (void **)&jni, JNI_VERSION_1_6) == JNI_OK &&
        jvm_push_frame(jni, LOCAL_REFERENCES)) {
        if (is_attach_listener() && report_heap(jni) > 0)
            listing_make(jni, LOAD_RELAXED(heap_room));
        (*jni)->PopLocalFrame(jni, NULL);
    }
    profiler_leave(&visit);
}

uint64_t watcher_room_after_collection(void)
{
    int taken = __atomic_load_n(&looks_taken, __ATOMIC_ACQUIRE);
    if (LOAD_RELAXED(is_running) && ADD_RELAXED(looks_wanted, 1) <= MOST_WAITS) {
        add_and_wake(&wakings, 1);
        wait_for_change(&looks_taken, taken, PATIENCE_MS);
    }
    return LOAD_RELAXED(heap_room);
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
    requests_answered = 0;
    if (generations_start(jni))
        monitor_report(VITAL_COLLECTED_AT, 0);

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
    if (!__atomic_load_n(&is_running, __ATOMIC_ACQUIRE))
        look(jni, true, 0);
    profiler_leave(&visit);
}

void watcher_stop(void)
{
    add_and_wake(&wakings, 1);
    while (__atomic_load_n(&is_running, __ATOMIC_ACQUIRE))
        wait_for_change(&is_running, 1, PATIENCE_MS);
    pause_start = 0;
}
