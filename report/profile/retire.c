#include "report/profile/retire.h"

/* Adds a tick that frees each allocation and takes back each earlier free. Before it, the process's
 * history stays as it was. */
static void free_everything(struct process *process)
{
    struct tick last = {.first_change = process->changes.count,
                        .change_count = process->changes.count};
    last.start = last.end = array_last(&process->ticks)->end;
    for (size_t i = 0; i < last.change_count; i++) {
        struct change change = process->changes.items[i];
        struct amount held = change.amount;
        if (change.kind == CHANGE_ALLOCATED)
            change.kind = change_freed(UINT64_MAX, false);
        else
            change.amount = (struct amount){-held.bytes, -held.objects, -held.bytes_variance,
                                            -held.objects_variance};
        array_push(&process->changes, change);
    }
    array_push(&process->ticks, last);
}

void retire_ended_processes(struct profile *profile)
{
    bool any_runs = false;
    array_each(process, &profile->processes)
        any_runs = any_runs || process->state == PROCESS_RUNNING;
    array_each(process, &profile->processes) {
        if (any_runs && process->state == PROCESS_ENDED && process->ticks.count > 0)
            free_everything(process);
    }
}
