/* A process that is near its limit, or that ended there with no sign of why. */
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/process/failure.h"
#include "report/analysis/process/limit.h"

#include <math.h>
#include <signal.h>

static const double NEAR = 0.9;

/* By the selected time, and unless the kernel's count shows that it was not the OOM killer. Since
 * format 1.1, a program that aborts for want of memory has recorded the request. */
static bool died_abruptly(const struct inquiry *inquiry, uint32_t index)
{
    const struct process *process = inquiry_process(inquiry, index);
    double end = view_process_offset(inquiry->view, index) + process->duration;
    struct ending ending = process->ending;
    if (process->oom_kills.where != OOM_KILLS_UNKNOWN ||
        (process->has_births && ending.kind == ENDING_SIGNALED && ending.code == SIGABRT))
        return false;
    return process->state == PROCESS_ENDED && end <= inquiry->view->at &&
           (ending.kind == ENDING_NONE ||
            (ending.kind == ENDING_SIGNALED && (ending.code == SIGKILL || ending.code == SIGABRT)));
}

static void report(struct inquiry *inquiry, uint32_t index, enum heap heap, struct limit limit)
{
    const struct process *process = inquiry_process(inquiry, index);
    double *live = live_by_path(inquiry->view, index, inquiry->view->at), held;
    for (uint32_t path = 0; path < inquiry->view->paths.count; path++)
        if (limit.of_runtime && path_heap(inquiry->view, path) == HEAP_MALLOC)
            live[path] = 0;
    struct suspect *suspect = heaviest_suspect(inquiry, live, &held);
    double used = limit.bytes - limit.room;
    struct finding *finding = finding_add(inquiry->findings, "limit", SEVERITY_CRITICAL, held / 2);
    finding->process = index;
    finding_blame(inquiry, finding, suspect, live);

    char *name = describe_process(process);
    finding->bottleneck = xasprintf(
        died_abruptly(inquiry, index) ? "%s ended abruptly near %s: it probably ran out of memory."
                                      : "%s is close to %s.",
        name, limit.name);
    finding->cause =
        suspect ? xasprintf("%s has allocated the most of it, %s.", suspect->name, BYTES(held))
                : xstrdup("The memory is not in the heaps that are selected.");
    const char *option = heap == HEAP_JAVA ? " with -Xmx" : " with --max-old-space-size";
    finding->fix =
        xasprintf("Hold less at once, or raise the limit%s.", limit.of_runtime ? option : "");
    finding_add_evidence(finding, "At the last reading %s of %s was in use (%s).", BYTES(used),
                         BYTES(limit.bytes), PERCENT(used, limit.bytes));
    free(name);
    free(live);
}

/* Of the first process that a signal ended, other than those that ask it to stop. */
static void remark_on_death(const struct inquiry *inquiry, uint32_t near_its_limit)
{
    array_each(index, &inquiry->processes) {
        const struct process *process = inquiry_process(inquiry, *index);
        int code = process->ending.code;
        if (process->ending.kind != ENDING_SIGNALED || !sigabbrev_np(code) || code == SIGTERM ||
            code == SIGINT || code == SIGHUP || code == SIGQUIT || code == SIGPIPE ||
            failure_of(inquiry->view->profile, process, INFINITY).outcome >= OUTCOME_DIED ||
            *index == near_its_limit)
            continue;
        char *name = describe_process(process);
        findings_add_remark(inquiry->findings,
                            "%s was killed by SIG%s. The recording does not show that its memory "
                            "ran out.",
                            name, sigabbrev_np(code));
        inquiry->findings->summary = xasprintf(
            "%s by SIG%s, but nothing stands out in the memory",
            inquiry->processes.count > 1 ? "one was killed" : "killed", sigabbrev_np(code));
        free(name);
        return;
    }
}

void find_exhaustion(struct inquiry *inquiry)
{
    enum heap heap = inquiry->heap_totals[HEAP_JAVA][FIGURE_ALLOCATED] > 0 ? HEAP_JAVA : HEAP_JS;
    uint32_t worst = NONE;
    struct limit nearest = {0};
    array_each(index, &inquiry->processes) {
        const struct process *process = inquiry_process(inquiry, *index);
        double time = inquiry_time_in(inquiry, *index);
        if (failure_of(inquiry->view->profile, process,
                       inquiry->view->selection.at ? time : INFINITY)
                    .outcome >= OUTCOME_DIED ||
            time_when_full(inquiry->view->profile, process) <= time)
            continue;
        struct limit limit = nearest_limit(process, heap, time);
        /* A collected heap is often full of garbage. */
        if (limit.of_runtime && !isnan(last_vital(process, VITAL_COLLECTED_AT, time)))
            limit.room = limit.bytes - fmax(0, last_vital(process, VITAL_RUNTIME_HEAP_KEPT, time));
        double near = died_abruptly(inquiry, *index) ? NEAR_FOR_THE_KILLED : NEAR;
        if (limit.name && limit.room < (1 - near) * limit.bytes &&
            (worst == NONE || limit.room < nearest.room)) {
            worst = *index;
            nearest = limit;
        }
    }
    if (worst != NONE)
        report(inquiry, worst, heap, nearest);
    remark_on_death(inquiry, worst);
}
