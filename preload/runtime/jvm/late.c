/* Joins and leaves a JVM that is already running, on a short-lived thread of its own. */
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/image.h"
#include "preload/host/next.h"
#include "preload/runtime/jvm/attach.h"
#include "preload/runtime/jvm/jvm.h"

enum { NAP_NS = 10 * 1000 * 1000, START_UP_NAPS = 3000 };

typedef jint vm_lister(JavaVM **vms, jsize room, jsize *count);

static void catch_up(JNIEnv *jni)
{
    if (runtime_is_attached(&jvm.runtime) && !is_stopped())
        return;
    jvm_leave(jni);
    struct visit visit;
    if (profiler_enter(&visit)) {
        jvm_attach(jni);
        profiler_leave(&visit);
    }
}

/* Each does what is wanted by the time that it runs, so their order does not matter. */
static void *follow_recording(void *list_vms)
{
    static bool is_busy;
    while (__atomic_exchange_n(&is_busy, true, __ATOMIC_ACQUIRE))
        sys_nap(NAP_NS);
    JavaVM *vm;
    JNIEnv *jni = NULL;
    jsize count = 0;
    JavaVMAttachArgs named = {JNI_VERSION_1_6, "heapprof", NULL};
    for (int naps = 0; naps < START_UP_NAPS; naps++, sys_nap(NAP_NS)) {
        if (((vm_lister *)list_vms)(&vm, 1, &count) == JNI_OK && count > 0 &&
            (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&jni, &named) == JNI_OK) {
            catch_up(jni);
            (*vm)->DetachCurrentThread(vm);
            break;
        }
        if (is_stopped())
            break;
    }
    __atomic_store_n(&is_busy, false, __ATOMIC_RELEASE);
    return NULL;
}

void jvm_follow_recording(const struct link_map *libjvm)
{
    void *list_vms = image_address_of(libjvm, "JNI_GetCreatedJavaVMs");
    pthread_t thread;
    if (list_vms && next.pthread_create(&thread, NULL, follow_recording, list_vms) == 0)
        next.pthread_detach(thread);
}
