#include "preload/stack/libunwind.h"

#include <dlfcn.h>
#include <stddef.h>

static void *library;

bool libunwind_load(void)
{
    library = dlmopen(LM_ID_NEWLM, "libunwind.so.8", RTLD_NOW);
    if (!library)
        dlerror();
    return library != NULL;
}

bool libunwind_is_loaded(void)
{
    return library != NULL;
}
