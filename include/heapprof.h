/* Optional calls for a program that may be run under heapprof. For C and C++.
 * There is nothing to link with, and without libheapprof.so in the process they do nothing.
 * Safe from any thread, but not from a signal handler. Strings are copied. */
#ifndef HEAPPROF_H
#define HEAPPROF_H

#include <dlfcn.h>
#include <string.h>

/* Looks a function up once. A weak reference would not do: in a program that is not
 * position-independent, the linker resolves it to null for good. */
static __inline__ void *heapprof_find_(const char *name, void **cache)
{
    void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!function) {
        function = dlsym(0 /* RTLD_DEFAULT */, name);
        if (!function) {
            dlerror();
            function = cache;
        }
        __atomic_store_n(cache, function, __ATOMIC_RELAXED);
    }
    return function == cache ? 0 : function;
}

/* Names this moment, for `heapprof top --at NAME` and `heapprof diff --from NAME`. */
static __inline__ void heapprof_mark(const char *name)
{
    static void *cache;
    void *found = heapprof_find_("heapprof_api_mark", &cache);
    void (*mark)(const char *);
    memcpy(&mark, &found, sizeof mark);
    if (mark)
        mark(name);
}

/* Labels what the calling thread allocates from now on, for `--tag KEY=VALUE` and `--by KEY`.
 * A null value removes the label. A thread's labels share 190 bytes; one that does not fit, or
 * whose key holds '=', is left out. Each new value makes new stacks, so use few: a tenant, not a
 * request. */
static __inline__ void heapprof_label(const char *key, const char *value)
{
    static void *cache;
    void *found = heapprof_find_("heapprof_api_label", &cache);
    void (*label)(const char *, const char *);
    memcpy(&label, &found, sizeof label);
    if (label)
        label(key, value);
}

#endif
