/* What to do about the memory that a runtime uses for itself. */
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/growth/warm_up.h"
#include "report/base/text.h"
#include "report/profile/fold.h"

static const struct {
    const char *group, *fix;
} ADVICE[] = {
    {"[JVM: compiler", "This usually passes once the hot code is compiled. To cap it, lower "
                       "-XX:CICompilerCount or set -XX:TieredStopAtLevel=1."},
    {"[JVM: garbage collector", "The collector's tables grow with the heap: lower -Xmx."},
    {"[JVM: class metadata", "Look for class loaders or generated classes that stay reachable. "
                             "-XX:MaxMetaspaceSize caps them."},
    {"[JVM: threads", "Look for a thread pool with no bound, or threads that never end."},
    {"[JVM: interned strings", "Stop calling String.intern on values that keep changing."},
    {PYTHON_IMPORT, "This is what modules take as they load. Import a heavy one only where it is "
                    "used, or before forking, so that the workers share it."},
    {"[V8 compiler", "This usually passes once the hot code is compiled. Otherwise look for code "
                     "made at run time, by eval, new Function or the vm module."},
};

const char *runtime_advice(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ADVICE); i++)
        if (starts_with(name, ADVICE[i].group))
            return ADVICE[i].fix;
    return is_runtimes_own(name)
               ? "This is the runtime's own memory. --all-frames shows what it is for."
               : NULL;
}
