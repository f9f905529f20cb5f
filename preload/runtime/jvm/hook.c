/* The way into a JVM that needs no flag and prints nothing. The launcher and the class loaders call
 * JVM_FindClassFromBootLoader before any of the program runs, through the dynamic linker, with a
 * JNIEnv, and at a point where any JNI call is allowed. */
#include "format/text.h"
#include "preload/host/image.h"
#include "preload/host/next.h"
#include "preload/host/settings.h"
#include "preload/runtime/jvm/attach.h"
#include "preload/runtime/late.h"
#include "preload/track/profiler.h"

#include <dlfcn.h>
#include <stddef.h>

typedef void *class_finder(const struct JNINativeInterface_ **jni, const char *name);
typedef void trace_filler(const struct JNINativeInterface_ **jni, void *throwable);

/* It is looked up once, into *known. */
static void *real_function(const char *name, void **known)
{
    void *real = LOAD_RELAXED(*known);
    if (likely(real))
        return real;
    real = dlsym(RTLD_NEXT, name);
    /* A program that embeds the JVM may have loaded it privately. */
    void *libjvm = real ? NULL : dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
    real = libjvm ? dlsym(libjvm, name) : real;
    STORE_RELAXED(*known, real);
    return real;
}

/* Attaching may load classes, and other threads may be doing so: they all pass by. */
static void attach_once(const struct JNINativeInterface_ **jni)
{
    static bool taken;
    if (likely(LOAD_RELAXED(taken)) || __atomic_exchange_n(&taken, true, __ATOMIC_ACQUIRE))
        return;
    struct visit visit;
    if (!profiler_enter(&visit))
        return;
    if (settings.runtimes && !jvm_attach(jni))
        __atomic_store_n(&taken, false, __ATOMIC_RELEASE);
    profiler_leave(&visit);
}

EXPORT void *JVM_FindClassFromBootLoader(const struct JNINativeInterface_ **jni, const char *name)
{
    static void *known;
    class_finder *real = real_function(__func__, &known);
    attach_once(jni);
    return real ? real(jni, name) : NULL;
}

EXPORT void JVM_FillInStackTrace(const struct JNINativeInterface_ **jni, void *throwable)
{
    static void *known;
    trace_filler *real = real_function(__func__, &known);
    jvm_constructs_throwable(jni, throwable);
    if (real)
        real(jni, throwable);
}

static int find_libjvm(struct dl_phdr_info *image, size_t size, void *libjvm)
{
    (void)size;
    struct dl_find_object found;
    if (strcmp(file_name_of(image->dlpi_name), "libjvm.so") != 0 ||
        _dl_find_object((void *)image->dlpi_phdr, &found) != 0)
        return 0;
    *(const struct link_map **)libjvm = found.dlfo_link_map;
    return 1;
}

void jvm_start_late(void)
{
    /* Not by its name, which every program would have to look up as it starts. */
    __typeof__(dl_iterate_phdr) *each_image = image_address_of(next.libc, "dl_iterate_phdr");
    const struct link_map *libjvm;
    if (each_image(find_libjvm, &libjvm))
        jvm_follow_recording(libjvm);
}

void jvm_stop_late(void)
{
    jvm_start_late();
}
