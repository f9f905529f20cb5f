/* A JVMTI agent that takes the allocation sampler, as another profiler would. */
#include <jvmti.h>

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    const jvmtiCapabilities sampling = {.can_generate_sampled_object_alloc_events = 1};
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JNI_ERR;
    return (*jvmti)->AddCapabilities(jvmti, &sampling) == JVMTI_ERROR_NONE ? JNI_OK : JNI_ERR;
}
