/* A profile as the selectors show it. A view turns stacks into call paths (root first, inlined
 * frames spelled out, the allocator's entry points dropped, runtimes' inner frames folded) and puts
 * all processes on one clock. Analyses and outputs work from views.
 *
 * A view's times are seconds since the earliest start among its processes. */
#ifndef PROFILE_VIEW_H
#define PROFILE_VIEW_H

#include "report/base/error.h"
#include "report/base/units.h"
#include "report/profile/profile.h"

enum metric {
    METRIC_DEFAULT, /* alloc where the input has it, else live */
    METRIC_ALLOC,
    METRIC_LIVE,
    METRIC_PEAK,
    METRIC_ALLOC_COUNT,
    METRIC_LIVE_COUNT,
};

static inline bool metric_is_count(enum metric metric)
{
    return metric == METRIC_ALLOC_COUNT || metric == METRIC_LIVE_COUNT;
}

/* Whether it sums all that was allocated, and not what is live. */
static inline bool metric_is_cumulative(enum metric metric)
{
    return metric == METRIC_ALLOC || metric == METRIC_ALLOC_COUNT;
}

/* All zeros selects the defaults. */
struct selection {
    enum metric metric;
    unsigned heaps;             /* a bit for each enum heap; 0 is all but mmap */
    const char *at;             /* a WHEN; NULL is the end */
    const char *focus, *ignore; /* regular expressions on function names, or NULL */
    const char *thread;         /* a regular expression on thread names, or NULL */
    const char *by;             /* a tag or label whose values become root frames, or NULL */
    const struct pair *tags;    /* all must match a process's tags or a stack's labels */
    size_t tag_count;
    bool all_frames; /* do not fold a runtime's inner frames */
};

/* One step of a path. Each function (see functions.h) has one `name`. Under `by`, the first step is
 * "KEY=VALUE". Cut stacks start with the step "[cut]", and the overflow stack is "[other]". */
struct step {
    uint32_t name;  /* index into view.names */
    uint32_t frame; /* index into profile.frames, or NONE for a step that the view made up */
};

struct name {
    const char *text;  /* plain, and so shared by namesakes: "grow" */
    const char *label; /* unique in the view: "grow", or "grow (table.c)" if it must be */
    uint32_t function; /* index into profile.functions, or NONE */
};

/* Paths differ in a name, a line, the heap, the thread, the labels or the type. */
struct path {
    const struct step *steps; /* root first */
    uint32_t depth;           /* at least 1 */
    uint32_t stack;           /* one of its stacks, for the heap, thread, labels and type */
};

/* A stretch of a view's changes: those of one tick of one process. */
struct moment {
    double start, end;
    uint32_t process;
    uint32_t tick;
};

struct view {
    const struct profile *profile;
    enum metric metric; /* never METRIC_DEFAULT */
    unsigned heaps;
    double origin;      /* seconds since 1970 at time 0; 0 if unknown */
    double duration;    /* the latest end */
    double at;          /* the selected time; for METRIC_PEAK, that of the peak */
    double peak_excess; /* for METRIC_PEAK: by how many bytes, at most, chance raised the maximum */
    ARRAY(struct name) names;
    ARRAY(struct path) paths;
    ARRAY(uint32_t) processes;    /* the selected ones */
    ARRAY(struct moment) moments; /* in order of their end; one counts from its end on */
    struct view_private *private;
};

/* The profile must be symbolized, and outlive the view. Fails for a bad selector. */
bool view_open(struct view *view, const struct profile *profile, const struct selection *selection,
               struct error *error);
void view_close(struct view *view);

/* Fails for the selectors that no input could make right. */
bool check_patterns(const struct selection *selection, struct error *error);

/* Returns the path of one process's stack, or NONE if the selectors leave it out. */
uint32_t view_path_of(const struct view *view, uint32_t process, uint32_t stack);

static inline const struct process *view_process(const struct view *view, uint32_t process)
{
    return &view->profile->processes.items[process];
}

/* Goes through those changes of a moment that the selectors keep:
 *   for (struct walk at = walk_of(view, moment); walk_next(&at);) */
struct walk {
    const struct change *change;
    uint32_t path;

    const struct view *view;
    uint32_t process;
    size_t next, end; /* in the process's changes */
};

static inline struct walk walk_of(const struct view *view, const struct moment *moment)
{
    const struct tick *tick = &view_process(view, moment->process)->ticks.items[moment->tick];
    return (struct walk){.view = view,
                         .process = moment->process,
                         .next = tick->first_change,
                         .end = tick->first_change + tick->change_count};
}

static inline bool walk_next(struct walk *walk)
{
    while (walk->next < walk->end) {
        walk->change = &view_process(walk->view, walk->process)->changes.items[walk->next++];
        walk->path = view_path_of(walk->view, walk->process, walk->change->stack);
        if (walk->path != NONE)
            return true;
    }
    return false;
}

/* The view's time at which a process started. */
double view_process_offset(const struct view *view, uint32_t process);

/* One of a process's ticks, on the view's clock. */
struct moment view_moment(const struct view *view, uint32_t process, uint32_t tick);

/* Reads a WHEN: 90s, -10m, 50%, an ISO time, start, end, peak or a mark's name. */
bool view_parse_time(const struct view *view, const char *when, double *time, struct error *error);

/* When the selected live bytes were highest. */
double view_peak_time(const struct view *view);

/* What one path did in a stretch of time. */
struct totals {
    struct amount allocated, freed;
};

static inline void totals_add(struct totals *totals, const struct change *change)
{
    amount_add(change->kind == CHANGE_ALLOCATED ? &totals->allocated : &totals->freed,
               &change->amount);
}

/* Sums the moments that end after `from` and no later than `to`, for one process or (NONE) for all.
 * Use -INFINITY for "from the start". Returns one item for each path; the caller frees it. */
struct totals *view_totals(const struct view *view, uint32_t process, double from, double to);

/* A figure in the unit of some metric. */
struct estimate {
    double value, variance;
};

static inline void estimate_add(struct estimate *sum, struct estimate part)
{
    sum->value += part.value;
    sum->variance += part.variance;
}

/* The metric's figure from totals that were summed from the start. */
struct estimate totals_estimate(const struct totals *totals, enum metric metric);

/* The view's metric at the selected time. The variances of a peak are widened to cover its excess.
 * Returns one item for each path; the caller frees it. */
struct estimate *view_estimates(const struct view *view);

/* Half a 95% interval, in standard deviations. */
#define Z_95 1.96

/* Half the 95% interval, widened Poisson-style where the figure rests on few samples. */
double estimate_error(struct estimate estimate);

/* Bytes, unless the metric is a count or the input's values have no unit. */
enum unit view_unit(const struct view *view);

/* What follows a total in a sentence: "allocated", "live at the peak". */
const char *view_measure(const struct view *view);

const char *metric_name(enum metric metric);
const char *heap_name(enum heap heap);

#endif
