/* What the rules of `explain` work from, and how they write a finding.
 * To add a rule, write it in rules/, declare it here and list it in explain.c. */
#ifndef ANALYSIS_INQUIRY_H
#define ANALYSIS_INQUIRY_H

#include "report/analysis/findings/findings.h"
#include "report/analysis/growth/lost.h"
#include "report/profile/lifetime.h"
#include "report/profile/owner.h"
#include "report/profile/unseen.h"

#define MIB (1024.0 * 1024)

/* For the arguments of a printf. */
#define BYTES(value) (format_bytes(value).text)
#define RATE(value) (format_rate(value).text)
#define COUNT(value) (format_count(value).text)
#define ABOUT(count) COUNT(roughly(count))
#define DURATION(value) (format_duration(value).text)
#define PERCENT(part, whole) (format_percent(part, whole).text)

/* To three significant digits. */
double roughly(double value);

/* All up to the view's selected time. Of what is held or was allocated, only the resident share. */
enum figure {
    FIGURE_ALLOCATED,
    FIGURE_BLOCKS, /* allocated */
    FIGURE_LIVE,
    FIGURE_LIVE_BLOCKS,
    FIGURE_GONE,        /* what processes held when they ended, if that is not in FIGURE_LIVE */
    FIGURE_AT_PEAK,     /* live when the whole heap was highest */
    FIGURE_USUAL,       /* live when the whole heap was at its median */
    FIGURE_SHORT_LIVED, /* freed within SHORT_LIFE, and not by realloc */
    FIGURE_SHORT_LIVED_BLOCKS,
    FIGURE_TEMPORARIES, /* of those blocks, the ones freed before their thread allocated again */
    FIGURE_REALLOCATED, /* the old sizes of the blocks given to realloc */
    FIGURE_REALLOCATIONS,
    FIGURE_COUNT
};

enum { SHORT_LIFE_BUCKETS = 2 };
#define SHORT_LIFE "4 ms"

/* FIGURE_ALLOCATED, FIGURE_REALLOCATED, FIGURE_SHORT_LIVED, or for any other free FIGURE_COUNT. */
static inline enum figure figure_of_change(const struct change *change)
{
    if (change->kind == CHANGE_ALLOCATED)
        return FIGURE_ALLOCATED;
    if (change_is_realloc(change->kind))
        return FIGURE_REALLOCATED;
    return change_age_bucket(change->kind) < SHORT_LIFE_BUCKETS ? FIGURE_SHORT_LIVED : FIGURE_COUNT;
}

/* A function that the user can change, with all that it allocates on one heap, through whatever
 * wrappers. */
struct suspect {
    const char *name; /* its label */
    enum heap heap;
    enum language language;
    double figures[FIGURE_COUNT];
    unsigned findings; /* how many name it so far */
    uint32_t leak;     /* the number, from 1, of the finding that says that it leaks; or 0 */
    bool only_at_peak; /* FIGURE_LIVE adds up processes that never lived together */
    bool busy;         /* one of those is about how much it allocates */
};

static inline bool mostly_churns(const struct suspect *suspect)
{
    return suspect->figures[FIGURE_SHORT_LIVED] > suspect->figures[FIGURE_ALLOCATED] / 2;
}

/* What it holds at the end, unless it held much more at the peak. */
static inline enum figure held_figure(const struct suspect *suspect)
{
    const double *figures = suspect->figures;
    return suspect->only_at_peak || figures[FIGURE_AT_PEAK] > 1.25 * figures[FIGURE_LIVE]
               ? FIGURE_AT_PEAK
               : FIGURE_LIVE;
}

struct inquiry {
    const struct view *view;
    const struct leaks *leaks;
    const struct lost *lost;
    struct findings *findings;
    uint32_t *suspect_of;        /* for each path */
    double *paths[FIGURE_COUNT]; /* each figure for each path */
    ARRAY(struct suspect) suspects;
    ARRAY(uint32_t) processes; /* the view's, but only the last of a series of snapshots */
    double totals[FIGURE_COUNT], heap_totals[HEAP_COUNT][FIGURE_COUNT];
    double peak_time;
    struct residency *residencies; /* for each of `processes`, once rules/resident.c has asked */
    double whole[FIGURE_COUNT];    /* the totals, resident or not */
    double seconds;                /* for which any process lived; 0 for snapshots */
};

void inquiry_open(struct inquiry *inquiry, const struct view *view);
void inquiry_close(struct inquiry *inquiry);

/* Follows a view's time in a sentence. One folder may hold many runs. */
static inline const char *time_origin_words(const struct inquiry *inquiry)
{
    return inquiry->processes.count > 1 ? "after the first process started" : "into the run";
}

static inline const struct process *inquiry_process(const struct inquiry *inquiry, uint32_t index)
{
    return view_process(inquiry->view, index);
}

/* What to call the moment of FIGURE_LIVE. */
static inline const char *inquiry_end(const struct inquiry *inquiry)
{
    return inquiry->view->before_teardown ? "before the clean-up" : "at the end";
}

/* The selected time on a process's own clock. */
static inline double inquiry_time_in(const struct inquiry *inquiry, uint32_t process)
{
    return view_process_time(inquiry->view, process);
}

/* Returns each path's resident bytes in one process at a view's time, or at its end. The caller
 * frees it. */
double *live_by_path(const struct view *view, uint32_t process, double time);

/* What a suspect allocated in one process, on the paths that have a weight, or with NULL on all. */
double allocated_in(const struct inquiry *inquiry, uint32_t process, const struct suspect *suspect,
                    const double *weights);

/* The suspect with the largest sum of `weights`, which has an item for each path, and that sum.
 * NULL if none is above 0. */
struct suspect *heaviest_suspect(const struct inquiry *inquiry, const double *weights, double *sum);

/* "rank 3 on node-b", "executor 2", "pid 812". The caller frees it. */
char *describe_process(const struct process *process);

/* A new finding, which moves when the next is added. The rule then sets its three sentences. */
struct finding *finding_add(struct findings *findings, const char *rule, enum severity severity,
                            double weight);

/* Names the finding's function, file and line, and lists the heaviest ways to reach it. `weights`
 * has an item for each path. `suspect` may be NULL. */
void finding_blame(const struct inquiry *inquiry, struct finding *finding, struct suspect *suspect,
                   const double *weights);

/* If most of a suspect's `weights` is allocated by one library function that it calls, says so, and
 * returns true. */
bool finding_name_callee(const struct inquiry *inquiry, struct finding *finding,
                         const struct suspect *suspect, const double *weights);

/* For a finding that knows its own path: that from the root to `step`. */
void finding_set_place(struct finding *finding, const struct view *view, uint32_t path,
                       uint32_t step);
void finding_add_path(struct finding *finding, const struct view *view, uint32_t path,
                      uint32_t step, double value, double share);

/* The leak that a suspect is part of, to which its symptoms belong; or NULL. */
static inline struct finding *leak_finding(const struct inquiry *inquiry,
                                           const struct suspect *suspect)
{
    return suspect && suspect->leak ? &inquiry->findings->list.items[suspect->leak - 1] : NULL;
}

/* The function before the last on its largest path, or NULL. */
const char *finding_caller(const struct finding *finding);

#define finding_add_evidence(finding, ...) array_push(&(finding)->evidence, xasprintf(__VA_ARGS__))
#define findings_add_remark(findings, ...) array_push(&(findings)->remarks, xasprintf(__VA_ARGS__))

/* Memory that belongs to something which must be closed, such as a Deflater. */
struct resource {
    const char *rule;
    const char *frames[4]; /* one of these stands in the name of a frame that allocates for it */
    const char *things;    /* "Deflaters or compressing streams" */
    const char *cause, *fix;
};

/* NULL if the path allocates for none. */
const struct resource *resource_of(const struct view *view, uint32_t path);

/* The fix for a made-up step that stands for a runtime's own work; NULL for any other name. */
const char *runtime_advice(const char *name);

typedef void rule(struct inquiry *inquiry);

rule find_out_of_memory, find_leaks, find_lost, find_exhaustion, find_odd_one_out, find_unclosed,
    find_regrowth, find_churn, find_passing_peak, find_hogs, find_collection_time,
    find_fragmentation, find_mappings, find_unused_chunks, find_huge_pages, find_swapping,
    find_disk_waits, name_leaked_types, find_unseen_runtime;

/* Adds nothing for NULL. */
void add_unseen_finding(struct findings *findings, const struct unseen *unseen);

/* The only rule for an input whose values are not bytes. */
rule find_largest_share;

#endif
