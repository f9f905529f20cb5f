/* Loads a JVM privately, runs a class's main, destroys the JVM, and goes on allocating.
 * Usage: embedder LIBJVM OPTION CLASS */
#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile kept;

static __attribute__((noinline)) void allocate_afterwards(void)
{
    kept = malloc(32 << 20);
}

int main(int argc, char **argv)
{
    void *libjvm = argc == 4 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!libjvm)
        return 1;
    __typeof__(JNI_CreateJavaVM) *create = dlsym(libjvm, "JNI_CreateJavaVM");
    JavaVMOption option = {.optionString = argv[2]};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = 1, .options = &option};
    JavaVM *vm;
    JNIEnv *jni;
    if (create(&vm, (void **)&jni, &arguments) != JNI_OK)
        return 2;
    jclass class = (*jni)->FindClass(jni, argv[3]);
    if (!class)
        return 3;
    jmethodID method = (*jni)->GetStaticMethodID(jni, class, "main", "([Ljava/lang/String;)V");
    (*jni)->CallStaticVoidMethod(jni, class, method, NULL);
    if ((*jni)->ExceptionCheck(jni) || (*vm)->DestroyJavaVM(vm) != JNI_OK)
        return 4;
    allocate_afterwards();
    puts("destroyed");
    return 0;
}
