/* The JNI library of Codec.java. */
#include <jni.h>
#include <stdlib.h>

static void *volatile context;

static __attribute__((noinline)) void allocate_context(size_t size)
{
    context = malloc(size);
}

JNIEXPORT void JNICALL Java_Codec_openContext(JNIEnv *jni, jclass class, jint size)
{
    (void)jni, (void)class;
    if (size > 0)
        allocate_context(size);
}
