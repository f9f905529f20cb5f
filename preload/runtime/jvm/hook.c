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

static class_finder *look_up_real_finder(void)
{
    static const char name[] = "JVM_FindClassFromBootLoader";
    class_finder *real = (class_finder *)dlsym(RTLD_NEXT, name);
    if (real)
        return real;
    /* A program that embeds the JVM may have loaded it privately. */
    void *libjvm = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
    return libjvm ? (class_finder *)dlsym(libjvm, name) : NULL;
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
    static class_finder *known;
    class_finder *real = LOAD_RELAXED(known);
    if (!real)
        STORE_RELAXED(known, real = look_up_real_finder());
    attach_once(jni);
    return real ? real(jni, name) : NULL;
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
