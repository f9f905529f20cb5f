/* As a library, the least of a JVM that is not HotSpot. With LAUNCHER, a program that starts it. */
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>

void *JVM_FindClassFromBootLoader(JNIEnv *jni, const char *name);
JNIEnv *other_jvm_start(void);

#ifdef LAUNCHER
int main(void)
{
    puts(JVM_FindClassFromBootLoader(other_jvm_start(), "the class"));
    return 0;
}
#else
static void *volatile heap;

static jint JNICALL get_env(JavaVM *vm, void **env, jint version)
{
    (void)vm, (void)env, (void)version;
    return JNI_EVERSION;
}

static jint JNICALL get_java_vm(JNIEnv *jni, JavaVM **result)
{
    (void)jni;
    static const struct JNIInvokeInterface_ functions = {.GetEnv = get_env};
    static JavaVM vm = &functions;
    *result = &vm;
    return JNI_OK;
}

JNIEnv *other_jvm_start(void)
{
    static const struct JNINativeInterface_ functions = {.GetJavaVM = get_java_vm};
    static JNIEnv jni = &functions;
    heap = malloc(32 << 20);
    return &jni;
}

void *JVM_FindClassFromBootLoader(JNIEnv *jni, const char *name)
{
    (void)jni;
    return (void *)name;
}
#endif
