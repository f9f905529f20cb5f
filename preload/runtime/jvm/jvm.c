#include "preload/runtime/jvm/jvm.h"

struct jvm jvm;

bool jvm_enter(struct visit *visit)
{
    if (!profiler_enter(visit))
        return false;
    if (runtime_is_attached(&jvm.runtime))
        return true;
    profiler_leave(visit);
    return false;
}
