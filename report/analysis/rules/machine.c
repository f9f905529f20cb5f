/* A process that waits for its machine: for swap, or for a disk. The host's signals count only when
 * the process's own agree, so that a busy neighbour is not blamed on it. */
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/process/signals.h"

#include <math.h>

static const double LEAST_SWAPPED = 16 * MIB, SWAPPED_SHARE = 0.25, LEAST_FAULTS = 20;
static const double LEAST_SWAP_IN = 1 * MIB;
static const double IO_WAIT = 0.2, DISK_UTILISATION = 0.8, LEAST_TRANSFER = 1 * MIB;

/* A process that has a processor for more of the time is not held up by much. */
static const double BUSY_CPU = 0.7;

enum { FEWEST_PEERS = 3 };

/* 0 where nothing was read. */
static double over_run(const struct inquiry *inquiry, uint32_t process, enum signal_id id)
{
    double value =
        signal_over(inquiry_process(inquiry, process), id, 0, inquiry_time_in(inquiry, process));
    return isnan(value) ? 0 : value;
}

/* Above 0 for a process that is affected. */
typedef double measure(const struct inquiry *inquiry, uint32_t process);

/* Adds a finding for the worst process, if any is affected, and says who does what. */
static struct finding *add_for_worst(struct inquiry *inquiry, const char *rule, measure *harm,
                                     enum severity severity, const char *does)
{
    uint32_t worst = NONE;
    size_t affected = 0, count = inquiry->processes.count;
    double most = 0;
    array_each(process, &inquiry->processes) {
        double value = harm(inquiry, *process);
        affected += value > 0;
        if (value > most) {
            most = value;
            worst = *process;
        }
    }
    if (worst == NONE)
        return NULL;
    struct finding *finding = finding_add(inquiry->findings, rule, severity, most);
    finding->process = worst;
    char *name = describe_process(inquiry_process(inquiry, worst));
    if (count >= FEWEST_PEERS && affected == 1)
        finding->bottleneck =
            xasprintf("%s is the only one of %zu processes that %s.", name, count, does);
    else if (affected > 1)
        finding->bottleneck = xasprintf("%s %s, the worst of %zu that do among %zu processes.",
                                        name, does, affected, count);
    else
        finding->bottleneck = xasprintf("%s %s.", name, does);
    free(name);
    return finding;
}

static double swapping(const struct inquiry *inquiry, uint32_t process)
{
    double swapped = over_run(inquiry, process, SIGNAL_SWAPPED);
    bool large = swapped >= SWAPPED_SHARE * over_run(inquiry, process, SIGNAL_RESIDENT);
    bool faults = over_run(inquiry, process, SIGNAL_MAJOR_FAULTS) >= LEAST_FAULTS;
    bool host_swaps = over_run(inquiry, process, SIGNAL_SWAP_IN) >= LEAST_SWAP_IN;
    return (swapped >= LEAST_SWAPPED && (large || faults)) || (faults && host_swaps) ? swapped : 0;
}

void find_swapping(struct inquiry *inquiry)
{
    struct finding *finding =
        add_for_worst(inquiry, "swapping", swapping, SEVERITY_CRITICAL, "is swapping");
    if (!finding)
        return;
    uint32_t process = finding->process;
    double *live = live_by_path(inquiry->view, process, inquiry->view->at), held;
    struct suspect *suspect = heaviest_suspect(inquiry, live, &held);
    finding_blame(inquiry, finding, suspect, live);
    finding->cause = xstrdup("Its memory does not fit in the RAM that it may use, so the kernel "
                             "moves pages to disk, and the process waits each time it needs one.");
    finding->fix = xstrdup("Hold less memory, run fewer processes on this machine, or give it or "
                           "its container more RAM.");
    finding_add_evidence(finding, "Up to %s was in swap, beside %s in RAM.",
                         BYTES(over_run(inquiry, process, SIGNAL_SWAPPED)),
                         BYTES(over_run(inquiry, process, SIGNAL_RESIDENT)));
    finding_add_evidence(finding, "It waited for %s pages a second, and the host swapped in %s.",
                         COUNT(over_run(inquiry, process, SIGNAL_MAJOR_FAULTS)),
                         RATE(over_run(inquiry, process, SIGNAL_SWAP_IN)));
    if (suspect)
        finding_add_evidence(finding, "Its largest holder is %s, with %s.", suspect->name,
                             BYTES(held));
    free(live);
}

static double cpu_of(const struct inquiry *inquiry, uint32_t process)
{
    return over_run(inquiry, process, SIGNAL_USER_CPU) +
           over_run(inquiry, process, SIGNAL_SYSTEM_CPU);
}

static double disk_waits(const struct inquiry *inquiry, uint32_t process)
{
    double transfer = over_run(inquiry, process, SIGNAL_DISK_READ) +
                      over_run(inquiry, process, SIGNAL_DISK_WRITTEN);
    bool host_waits = over_run(inquiry, process, SIGNAL_IO_WAIT) >= IO_WAIT ||
                      over_run(inquiry, process, SIGNAL_DISK_UTILISATION) >= DISK_UTILISATION;
    bool waits = host_waits && transfer >= LEAST_TRANSFER && cpu_of(inquiry, process) < BUSY_CPU;
    return waits && swapping(inquiry, process) == 0 ? transfer : 0;
}

void find_disk_waits(struct inquiry *inquiry)
{
    struct finding *finding =
        add_for_worst(inquiry, "disk-wait", disk_waits, SEVERITY_WARNING, "waits on its disk");
    if (!finding)
        return;
    uint32_t process = finding->process;
    finding->cause = xstrdup("It reads or writes while the disk is saturated, so its time goes to "
                             "I/O wait, not to its own work or to memory.");
    finding->fix = xstrdup("Read and write in larger pieces, sync less often, leave RAM free for "
                           "the page cache, or move the files to a faster or less shared disk.");
    finding_add_evidence(finding, "It read %s and wrote %s, and ran for %s of the time.",
                         RATE(over_run(inquiry, process, SIGNAL_DISK_READ)),
                         RATE(over_run(inquiry, process, SIGNAL_DISK_WRITTEN)),
                         PERCENT(cpu_of(inquiry, process), 1));
    finding_add_evidence(finding,
                         "The host's I/O wait was %s. Its disk was %s busy, and a request took %s.",
                         PERCENT(over_run(inquiry, process, SIGNAL_IO_WAIT), 1),
                         PERCENT(over_run(inquiry, process, SIGNAL_DISK_UTILISATION), 1),
                         DURATION(over_run(inquiry, process, SIGNAL_DISK_LATENCY)));
}
