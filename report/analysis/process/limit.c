#include "report/analysis/process/limit.h"

#include "report/analysis/process/signals.h"

#include <math.h>

/* Returns whether it is the nearest so far. */
static bool consider(struct limit *nearest, const char *name, double bytes, double used)
{
    double room = fmax(0, bytes - used);
    bool nearer = bytes > 0 && !isnan(used) && (!nearest->name || room < nearest->room);
    if (nearer)
        *nearest = (struct limit){.name = name, .bytes = bytes, .room = room};
    return nearer;
}

struct limit nearest_limit(const struct process *process, enum heap heap, double time)
{
    struct limit nearest = {0};
    /* The cgroup's own usage counts cached files, which the kernel drops before it kills. */
    double resident = signal_at(process, SIGNAL_RESIDENT, time);
    consider(&nearest, "the container's memory limit",
             signal_at(process, SIGNAL_CGROUP_LIMIT, time), resident);
    consider(&nearest, "the machine's available memory",
             signal_at(process, SIGNAL_HOST_AVAILABLE, time) + resident, resident);
    if (heap == HEAP_JS || heap == HEAP_JAVA)
        nearest.of_runtime = consider(
            &nearest, heap == HEAP_JS ? "the JavaScript heap's limit" : "the Java heap's limit",
            signal_at(process, SIGNAL_RUNTIME_HEAP_LIMIT, time),
            signal_at(process, SIGNAL_RUNTIME_HEAP_USED, time));
    return nearest;
}
