/* A process that died or failed for want of memory: the limit that it met, and who is to blame. */
#include "report/analysis/rules/out_of_memory.h"

#include "report/analysis/growth/mappings.h"
#include "report/analysis/growth/survival.h"
#include "report/analysis/process/failure.h"
#include "report/analysis/process/limit.h"
#include "report/profile/residence.h"

#include <math.h>

/* A function with less of what was in use did not fill it. */
static const double LEAST_SHARE = 0.05;

/* What gained this share of the memory after the warm-up is blamed before any start-up load. */
static const double GROWING_SHARE = 0.1;

/* A fleet's worth of them would bury the rest. */
enum { MOST_FINDINGS = 5 };

enum filling { ANY_MEMORY, RESIDENT_MEMORY, JS_OBJECTS, JAVA_OBJECTS, CLASSES, BUFFERS, THREADS };

struct wording {
    const char *limit; /* its name; or with no size, the whole of what went wrong */
    const char *error; /* as the program's own log has it */
    const char *raise;
    enum filling filling;
};

#define JAVA_ERROR "OutOfMemoryError: "

static const struct wording SHORTAGES[SHORTAGE_KIND_COUNT] = {
    [SHORTAGE_REFUSED] = {"the kernel refused it more", NULL, NULL, ANY_MEMORY},
    [SHORTAGE_ADDRESS_SPACE] = {"its limit on address space (RLIMIT_AS)", NULL,
                                "ulimit -v, or LimitAS= in its systemd unit", ANY_MEMORY},
    [SHORTAGE_DATA] = {"its limit on data (RLIMIT_DATA)", NULL,
                       "ulimit -d, or LimitDATA= in its systemd unit", ANY_MEMORY},
    [SHORTAGE_COMMIT] = {"the machine's commit limit (vm.overcommit_memory = 2)", NULL,
                         "vm.overcommit_ratio, or more swap", ANY_MEMORY},
    [SHORTAGE_JS_HEAP] = {"the JavaScript heap's limit", "JavaScript heap out of memory",
                          "--max-old-space-size", JS_OBJECTS},
    [SHORTAGE_WORKER_HEAP] = {"a worker's JavaScript heap limit", "ERR_WORKER_OUT_OF_MEMORY",
                              "the worker's resourceLimits.maxOldGenerationSizeMb, or with "
                              "--max-old-space-size",
                              JS_OBJECTS},
    [SHORTAGE_JS_OBJECT] = {"an array or a table outgrew the largest that V8 can make",
                            "JavaScript heap out of memory", NULL, JS_OBJECTS},
    [SHORTAGE_JAVA_HEAP] = {"the Java heap's limit", JAVA_ERROR "Java heap space", "-Xmx",
                            JAVA_OBJECTS},
    [SHORTAGE_GC_OVERHEAD] = {"the Java heap's limit", JAVA_ERROR "GC overhead limit exceeded",
                              "-Xmx", JAVA_OBJECTS},
    [SHORTAGE_JAVA_ARRAY] = {"an array outgrew the longest that the JVM can make",
                             "an OutOfMemoryError for an array's length", NULL, JAVA_OBJECTS},
    [SHORTAGE_METASPACE] = {"the limit of Metaspace", JAVA_ERROR "Metaspace",
                            "-XX:MaxMetaspaceSize", CLASSES},
    [SHORTAGE_CLASS_SPACE] = {"the limit of the compressed class space",
                              JAVA_ERROR "Compressed class space", "-XX:CompressedClassSpaceSize",
                              CLASSES},
    [SHORTAGE_DIRECT_BUFFERS] = {"the limit on direct buffers",
                                 "an OutOfMemoryError for direct buffer memory",
                                 "-XX:MaxDirectMemorySize", BUFFERS},
    [SHORTAGE_JAVA_THREAD] = {"it could start no more threads",
                              JAVA_ERROR "unable to create native thread", NULL, THREADS},
    [SHORTAGE_JAVA_OTHER] = {"its own code, or a library, threw an OutOfMemoryError", NULL, NULL,
                             JAVA_OBJECTS},
};

static const struct wording CGROUP = {"the container's memory limit", NULL,
                                      "the container's settings, or MemoryMax= in its systemd unit",
                                      RESIDENT_MEMORY};
static const struct wording MACHINE = {"the machine's memory", NULL, "more RAM or swap",
                                       RESIDENT_MEMORY};

struct inquest {
    struct inquiry *inquiry; /* of a view that has the mappings too */
    uint32_t index;
    const struct process *process;
    struct failure failure;
    const struct wording *wording;
    double limit, used;
    double *live;    /* for each path, as it failed, of what counts against the limit */
    size_t sharers;  /* how many other recorded processes are in that */
    double recorded; /* the sum of `live` */
    double gain;     /* of the filler after the warm-up, if that is why it is blamed */
};

static bool counts(const struct view *view, uint32_t path, enum filling filling, bool is_carved_up)
{
    const struct stack *stack = path_stack(view, path);
    bool is_stack = is_thread_stack(stack);
    switch (filling) {
    case JS_OBJECTS:
        return stack->heap == HEAP_JS;
    case JAVA_OBJECTS:
        return stack->heap == HEAP_JAVA;
    case CLASSES:
        return stack->heap == HEAP_MMAP && is_class_metadata(view, path);
    case BUFFERS:
        return is_direct_buffer(view, path);
    case THREADS:
        return is_stack;
    default:
        return !is_carved_up && !(is_stack && filling == RESIDENT_MEMORY);
    }
}

static bool shares_cgroup(const struct inquest *inquest, const struct process *other)
{
    const struct process *process = inquest->process;
    const char *cgroup = process_fact(process, FACT_CGROUP);
    return cgroup && cgroup == process_fact(other, FACT_CGROUP) &&
           process_fact(process, FACT_HOST) == process_fact(other, FACT_HOST);
}

/* Only the OOM killer minds whether pages were written. */
static double *live_against_limit(const struct inquest *inquest, uint32_t index, double time)
{
    const struct view *view = inquest->inquiry->view;
    if (inquest->wording->filling == RESIDENT_MEMORY)
        return live_by_path(view, index, time);
    struct totals *totals = view_totals(view, index, fmin(time, view->lives[index].end));
    double *live = xcalloc(view->paths.count, sizeof *live);
    for (size_t path = 0; path < view->paths.count; path++)
        live[path] = totals_estimate(&totals[path], METRIC_LIVE).value;
    free(totals);
    return live;
}

/* The tick that it failed in may have gone on to free all, or may hold the last of the rise. */
static double *live_at_failure(const struct inquest *inquest, double time)
{
    const struct view *view = inquest->inquiry->view;
    uint32_t index = inquest->index;
    double tick_end = time;
    array_each(moment, view_moments(view, index))
        if (moment->tick != NONE && moment->start <= time)
            tick_end = fmax(time, moment->end);
    double *before = live_against_limit(inquest, index, time);
    double *after = live_against_limit(inquest, index, tick_end);
    for (size_t path = 0; path < view->paths.count; path++)
        before[path] = fmax(before[path], after[path]);
    free(after);
    return before;
}

static void find_live(struct inquest *inquest)
{
    const struct view *view = inquest->inquiry->view;
    double time = view_process_offset(view, inquest->index) + inquest->failure.time;
    inquest->live = live_at_failure(inquest, time);
    /* The kill came at some time after the last reading, and was only noticed at the end. */
    const struct process *victim = inquest->process;
    double read_at =
        victim->vitals.count ? (double)array_last(&victim->vitals)->time_us / 1e6 : INFINITY;
    double earliest = fmin(time, view_process_offset(view, inquest->index) + read_at);
    array_each(index, &view->processes) {
        const struct process *other = view_process(view, *index);
        bool lived = view->lives[*index].start < time &&
                     (other->ending.kind == ENDING_NONE || view->lives[*index].end >= earliest);
        if (*index == inquest->index || inquest->wording != &CGROUP || !lived ||
            !shares_cgroup(inquest, other) ||
            failure_of(view->profile, other, time - view->lives[*index].start - 1).outcome >=
                OUTCOME_DIED)
            continue;
        double *live = live_by_path(view, *index, fmin(time, view->lives[*index].end));
        for (size_t path = 0; path < view->paths.count; path++)
            inquest->live[path] += live[path];
        inquest->sharers++;
        free(live);
    }
    bool *allocators = paths_on(view, GROUND_ALLOCATOR);
    bool *collectors = paths_on(view, GROUND_COLLECTOR);
    for (uint32_t path = 0; path < view->paths.count; path++) {
        if (!counts(view, path, inquest->wording->filling, allocators[path] || collectors[path]))
            inquest->live[path] = 0;
        inquest->recorded += inquest->live[path];
    }
    free(allocators);
    free(collectors);
}

/* Returns the largest, unless another was still growing. */
static struct suspect *find_filler(struct inquest *inquest, double *bytes)
{
    struct inquiry *inquiry = inquest->inquiry;
    const struct view *view = inquiry->view;
    struct suspect *largest = heaviest_suspect(inquiry, inquest->live, bytes);
    if (inquest->sharers > 0 || inquest->failure.time < SHORTEST_GROWTH)
        return largest;
    double warm = view_process_offset(view, inquest->index) + WARM_UP * inquest->failure.time;
    double *gains = live_against_limit(inquest, inquest->index, warm), gain;
    for (size_t path = 0; path < view->paths.count; path++)
        gains[path] = fmax(0, inquest->live[path] - gains[path]);
    struct suspect *growing = heaviest_suspect(inquiry, gains, &gain);
    free(gains);
    if (!growing || gain < GROWING_SHARE * inquest->recorded)
        return largest;
    inquest->gain = gain;
    *bytes = 0;
    for (size_t path = 0; path < view->paths.count; path++)
        if (&inquiry->suspects.items[inquiry->suspect_of[path]] == growing)
            *bytes += inquest->live[path];
    return growing;
}

static void find_limit(struct inquest *inquest)
{
    const struct shortage *shortage = inquest->failure.shortage;
    const struct process *process = inquest->process;
    if (shortage) {
        inquest->wording = &SHORTAGES[shortage->kind];
        inquest->limit = shortage->limit;
        inquest->used = shortage->used;
        return;
    }
    double limit = last_vital(process, VITAL_CGROUP_LIMIT, INFINITY);
    double memory = last_vital(process, VITAL_HOST_MEMORY, INFINITY);
    double available = last_vital(process, VITAL_HOST_AVAILABLE, INFINITY);
    double in_cgroup = cgroup_memory(process, INFINITY);
    bool of_cgroup = limit > 0 && !(available < limit - in_cgroup);
    inquest->wording = of_cgroup ? &CGROUP : &MACHINE;
    inquest->limit = fmax(0, of_cgroup ? limit : memory);
    inquest->used = fmax(0, of_cgroup ? in_cgroup : memory - available);
}

static char *headline(const struct inquest *inquest, const char *culprit, bool is_request)
{
    const struct shortage *shortage = inquest->failure.shortage;
    const struct process *process = inquest->process;
    const char *limit = inquest->wording->limit;
    char *name = describe_process(process);
    char *where = inquest->limit > 0 ? xasprintf(" at %s, %s", limit, BYTES(inquest->limit))
                  : shortage && shortage->kind != SHORTAGE_METASPACE ? xasprintf(", when %s", limit)
                                                                     : xasprintf(" at %s", limit);
    enum outcome outcome = inquest->failure.outcome;
    const char *what = outcome == OUTCOME_KILLED            ? "was ended by the OOM killer"
                       : outcome == OUTCOME_PROBABLY_KILLED ? "was probably ended by the OOM killer"
                       : outcome == OUTCOME_DIED            ? "ran out of memory and died"
                                                            : "survived running out of memory";
    char *blame =
        !culprit ? xstrdup("")
        : !is_request
            ? xasprintf(inquest->gain > 0 ? ": %s grew the most" : ": %s took the most", culprit)
        : inquest->wording->filling == THREADS ? xasprintf(" for %s", culprit)
        : shortage->asked > 0
            ? xasprintf(": %s asked for %s at once", culprit, BYTES(shortage->asked))
            : xasprintf(": %s asked for too much at once", culprit);
    char *sentence = xasprintf("%s %s%s%s.", name, what, where, blame);
    free(name);
    free(where);
    free(blame);
    return sentence;
}

static void blame_request(const struct inquest *inquest, struct finding *finding, uint32_t path)
{
    const struct view *view = inquest->inquiry->view;
    const struct shortage *shortage = inquest->failure.shortage;
    finding_set_place(finding, view, path, path_owner(view, path));
    finding_add_path(finding, view, path, path_owner(view, path),
                     shortage->asked > 0 ? shortage->asked : inquest->limit - inquest->used, 1);
    double memory = last_vital(inquest->process, VITAL_HOST_MEMORY, INFINITY);
    if (inquest->wording->filling == THREADS) {
        finding->cause =
            xasprintf("The system refused the thread that %s started.", finding->label);
        finding->fix = xstrdup("Check the size of its stack, and these limits: ulimit -u, "
                               "ulimit -v and the container's on processes.");
        return;
    }
    if (shortage->kind == SHORTAGE_JAVA_OTHER)
        finding->cause = xasprintf("The error was made under %s, and not by the JVM. Its message, "
                                   "in the program's log, says which limit it means.",
                                   finding->label);
    else if (inquest->limit > 0)
        finding->cause = xasprintf("One request by %s was larger than the %s that was left.",
                                   finding->label, BYTES(fmax(0, inquest->limit - inquest->used)));
    else if (shortage->asked > memory)
        finding->cause = xasprintf("One request by %s was larger than the machine's memory, %s.",
                                   finding->label, BYTES(memory));
    else
        finding->cause = xasprintf("One request by %s was too large to be met.", finding->label);
    finding->fix = xasprintf("Check where its size comes from, and refuse one that is corrupt or "
                             "absurd. If it is right, work in smaller pieces%s%s.",
                             inquest->wording->raise ? ", or raise the limit with " : "",
                             inquest->wording->raise ?: "");
}

static const char *remedy_for(enum filling filling, bool has_grown)
{
    if (filling == CLASSES)
        return "Find what keeps the old class loaders reachable, or reuse the classes";
    if (filling == THREADS)
        return "Let each thread end, or use a pool with a bound. The limit may be ulimit -u, "
               "ulimit -v or the container's on processes";
    return has_grown ? "Release that memory when its work is done, or give it a bound"
                     : "Keep less of it at once";
}

static void blame_filler(const struct inquest *inquest, struct finding *finding,
                         struct suspect *filler, double bytes)
{
    const struct wording *wording = inquest->wording;
    if (filler)
        finding_blame(inquest->inquiry, finding, filler, inquest->live);
    if (filler && inquest->gain > 0)
        finding_add_evidence(finding, "It gained %s after the warm-up.", BYTES(inquest->gain));
    if (filler && wording->filling == THREADS)
        finding->cause = xasprintf("%s started the most threads, with %s of stacks.", filler->name,
                                   BYTES(bytes));
    else if (filler)
        finding->cause = xasprintf("The memory was full. %s had allocated %s of it, %s of all that "
                                   "was recorded there.",
                                   filler->name, BYTES(bytes), PERCENT(bytes, inquest->recorded));
    else if (wording->filling == RESIDENT_MEMORY)
        finding->cause = xstrdup("The memory was full, but little of it was in the recorded heaps: "
                                 "most was other processes', on a tmpfs, or not from malloc.");
    else
        finding->cause = xstrdup("The memory was full, but little of it was in the recorded heaps. "
                                 "Address space that is only reserved counts too.");
    finding->fix = xasprintf(
        "%s%s%s.",
        filler ? remedy_for(wording->filling, inquest->gain > 0) : "Find what else takes it",
        wording->raise ? ", or raise the limit with " : "", wording->raise ?: "");
}

static void add_kill_evidence(const struct inquest *inquest, struct finding *finding)
{
    struct oom_kills kills = inquest->process->oom_kills;
    finding_add_evidence(finding,
                         "The kernel counted %u OOM kill%s %s between the last reading and %s.",
                         kills.count, kills.count == 1 ? "" : "s",
                         kills.where == OOM_KILLS_IN_CGROUP ? "in its cgroup" : "on the machine",
                         kills.until_its_end ? "the end of the run" : "now");
    finding_add_evidence(finding,
                         "At that reading %s of the limit was in use, by all that share it. This "
                         "process had %s resident.",
                         BYTES(inquest->used),
                         BYTES(last_vital(inquest->process, VITAL_RESIDENT, INFINITY)));
    if (inquest->sharers > 0)
        finding_add_evidence(finding, "The figures include %zu other process%s of its cgroup.",
                             inquest->sharers, inquest->sharers == 1 ? "" : "es");
}

static void add_shortage_evidence(const struct inquest *inquest, struct finding *finding,
                                  const char *asker)
{
    const struct shortage *shortage = inquest->failure.shortage;
    const struct process *process = inquest->process;
    if (inquest->wording->error)
        finding_add_evidence(finding, "The runtime reported \"%s\".", inquest->wording->error);
    if (shortage->limit > 0 && shortage->used > 0)
        finding_add_evidence(finding, "It failed %s into the run, with %s in use.",
                             DURATION(shortage->time), BYTES(shortage->used));
    else
        finding_add_evidence(finding, "It failed %s into the run.", DURATION(shortage->time));
    if (asker && shortage->asked > 0)
        finding_add_evidence(finding, "The request that failed was for %s, by %s.",
                             BYTES(shortage->asked), asker);
    if (shortage->kind == SHORTAGE_REFUSED && !is_outsize(shortage))
        finding_add_evidence(finding, "It had met no limit on its size. It may have had as many "
                                      "mappings as vm.max_map_count allows.");
    if (inquest->failure.outcome == OUTCOME_SURVIVED)
        finding_add_evidence(finding, "That did not end the process, which %s for another %s.",
                             process->state == PROCESS_RUNNING ? "has run" : "ran",
                             DURATION(process->duration - shortage->time));
    else if (process->ending.kind == ENDING_NONE)
        finding_add_evidence(finding, "Its recording then stops, with no exit.");
    if (shortage->number > 1)
        finding_add_evidence(finding, "By then %s requests had failed.", COUNT(shortage->number));
}

static void report(struct inquest *inquest)
{
    const struct view *view = inquest->inquiry->view;
    const struct shortage *shortage = inquest->failure.shortage;
    uint32_t path = shortage && shortage->stack != NONE
                        ? view_path_of(view, inquest->index, shortage->stack)
                        : NONE;
    const char *asker = path == NONE ? NULL : step_label(view, owner_step(view, path));
    bool survived = shortage && inquest->failure.outcome == OUTCOME_SURVIVED;
    if (survived && !is_runtime_shortage(shortage) && is_outsize(shortage)) {
        if (shortage->asked > 0)
            findings_add_remark(inquest->inquiry->findings,
                                "A request for %s%s%s failed after %s, and the program went on.",
                                BYTES(shortage->asked), asker ? " by " : "", asker ?: "",
                                DURATION(shortage->time));
        return;
    }
    find_limit(inquest);
    find_live(inquest);
    double bytes;
    struct suspect *filler = find_filler(inquest, &bytes);
    bool is_request =
        asker && (shortage->asked > 0 ? shortage->asked > bytes && is_outsize(shortage)
                                      : is_outsize(shortage));
    if (inquest->wording->filling == THREADS)
        is_request = asker && (!filler || runtime_advice(filler->name));
    if (inquest->recorded < LEAST_SHARE * inquest->used)
        filler = NULL;

    /* A program that handles the failure of malloc has not failed itself. */
    bool is_handled = survived && !is_runtime_shortage(shortage);
    struct finding *finding = finding_add(
        inquest->inquiry->findings, is_handled ? "limit" : OUT_OF_MEMORY,
        survived && is_request ? SEVERITY_WARNING : SEVERITY_CRITICAL, survived ? bytes : INFINITY);
    finding->process = inquest->index;
    finding->metric = METRIC_PEAK;
    if (is_request)
        blame_request(inquest, finding, path);
    else
        blame_filler(inquest, finding, filler, bytes);
    finding->bottleneck =
        headline(inquest, is_request || filler ? finding->label : NULL, is_request);
    if (shortage)
        add_shortage_evidence(inquest, finding, is_request ? NULL : asker);
    else
        add_kill_evidence(inquest, finding);
    free(inquest->live);
}

static struct failure failure_in(const struct view *view, uint32_t index)
{
    double time = view->selection.at ? view->at - view_process_offset(view, index) : INFINITY;
    const struct process *process = view_process(view, index);
    bool is_at_end = view->at >= view->lives[index].end;
    return failure_of(view->profile, process, is_at_end ? INFINITY : time);
}

void explain_failures(const struct view *view, struct findings *findings)
{
    bool any = false;
    array_each(index, &view->processes)
        any |= failure_in(view, *index).outcome != OUTCOME_NONE;
    struct selection selection = view->selection;
    selection.heaps = selection.heaps ?: (1U << HEAP_COUNT) - 1;
    selection.judges = false;
    selection.at = NULL;
    selection.metric = METRIC_DEFAULT;
    struct view whole;
    if (!any || !view_open(&whole, view->profile, &selection, &(struct error){0}))
        return;
    struct inquiry inquiry;
    inquiry_open(&inquiry, &whole);
    inquiry.findings = findings;
    size_t told = findings->list.count + findings->remarks.count, untold = 0;
    for (enum outcome outcome = OUTCOME_PROBABLY_KILLED; outcome > OUTCOME_NONE; outcome--) {
        array_each(index, &view->processes) {
            struct inquest inquest = {&inquiry, *index, view_process(view, *index),
                                      .failure = failure_in(view, *index)};
            if (inquest.failure.outcome != outcome)
                continue;
            if (findings->list.count + findings->remarks.count - told < MOST_FINDINGS)
                report(&inquest);
            else
                untold++;
        }
    }
    if (untold > 0)
        findings_add_remark(findings, "Memory also failed %zu more processes.", untold);
    inquiry_close(&inquiry);
    view_close(&whole);
}

void find_out_of_memory(struct inquiry *inquiry)
{
    explain_failures(inquiry->view, inquiry->findings);
    array_each(finding, &inquiry->findings->list)
        array_each(suspect, &inquiry->suspects)
            suspect->findings +=
                suspect->heap == finding->heap && strcmp(suspect->name, finding->label) == 0;
}
