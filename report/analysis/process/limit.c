#include "report/analysis/process/limit.h"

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

double last_vital(const struct process *process, enum vital vital, double time)
{
    for (size_t i = process->vitals.count; i-- > 0;) {
        const struct vitals *reading = &process->vitals.items[i];
        if (vitals_has(reading, vital) && (double)reading->time_us / 1e6 <= time)
            return (double)reading->value[vital];
    }
    return NAN;
}

double cgroup_memory(const struct process *process, double time)
{
    double all = last_vital(process, VITAL_CGROUP_USAGE, time) -
                 last_vital(process, VITAL_CGROUP_CACHE, time);
    return isnan(all) ? last_vital(process, VITAL_RESIDENT, time) : all;
}

struct limit nearest_limit(const struct process *process, enum heap heap, double time)
{
    struct limit nearest = {0};
    double resident = last_vital(process, VITAL_RESIDENT, time);
    consider(&nearest, "the container's memory limit",
             last_vital(process, VITAL_CGROUP_LIMIT, time), cgroup_memory(process, time));
    consider(&nearest, "the machine's available memory",
             last_vital(process, VITAL_HOST_AVAILABLE, time) + resident, resident);
    if (heap == HEAP_JS || heap == HEAP_JAVA)
        nearest.of_runtime = consider(
            &nearest, heap == HEAP_JS ? "the JavaScript heap's limit" : "the Java heap's limit",
            last_vital(process, VITAL_RUNTIME_HEAP_LIMIT, time),
            last_vital(process, VITAL_RUNTIME_HEAP_USED, time));
    return nearest;
}
