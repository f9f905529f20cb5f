/* A profile as the selectors show it. A view turns stacks into call paths (root first, inlined
 * frames spelled out, the allocator's entry points dropped, runtimes' inner frames folded) and puts
 * all processes on one clock. Analyses and outputs work from views.
 *
 * A view's times are seconds since the earliest start among its processes. */
#ifndef PROFILE_VIEW_H
#define PROFILE_VIEW_H

#include "report/base/error.h"
#include "report/base/units.h"
#include "report/profile/timeline.h"

enum metric {
    METRIC_DEFAULT, /* alloc where the input has it, else live */
    METRIC_ALLOC,
    METRIC_LIVE,
    METRIC_PEAK,
    METRIC_ALLOC_COUNT,
    METRIC_LIVE_COUNT,
    METRIC_RESIDENT,  /* the live bytes that take memory; see residence.h */
    METRIC_TEMPORARY, /* the blocks that their thread freed before it allocated again */
};

static inline bool metric_is_count(enum metric metric)
{
    return metric == METRIC_ALLOC_COUNT || metric == METRIC_LIVE_COUNT ||
           metric == METRIC_TEMPORARY;
}

/* Whether it sums all that was allocated, and not what is live. */
static inline bool metric_is_cumulative(enum metric metric)
{
    return metric == METRIC_ALLOC || metric == METRIC_ALLOC_COUNT || metric == METRIC_TEMPORARY;
}

/* See chunks.h. */
enum chunks { CHUNKS_UNLESS_POOLS, CHUNKS_HIDDEN, CHUNKS_KEPT, CHUNKS_ONLY, CHUNKS_FOR_POOLS };

/* All zeros selects the defaults. */
struct selection {
    enum metric metric;
    unsigned heaps; /* a bit for each enum heap; 0 is usual_heaps() */
    const char *at; /* a WHEN; NULL is the end, or with `judges` the teardown */
    bool judges;
    bool side_by_side; /* once all have ended, count only some that lived together after `since` */
    double since;
    const char *own, *not_own;  /* regular expressions on functions, files and modules, or NULL */
    const char *focus, *ignore; /* regular expressions on function names, or NULL */
    const char *thread;         /* a regular expression on thread names, or NULL */
    const char *by;             /* a tag or label whose values become root frames, or NULL */
    const struct pair *tags;    /* all must match a process's tags or a stack's labels */
    size_t tag_count;
    bool all_frames; /* do not fold a runtime's inner frames */
    enum chunks chunks;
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

/* A process on the view's clock. lifetime.h has the rules. */
struct life {
    double start, end;
    double work_end;        /* its teardown or its end, as selected; INFINITY unless it has ended */
    double counted_until;   /* the same, if the selected moment holds it still; or -INFINITY */
    struct moments moments; /* its ticks, and last its exit, if that comes within the view */
    struct change *exit;    /* that exit's changes, or NULL */
    struct amount *exit_amounts;
    const uint32_t *paths; /* for each stack; NULL if only view_path_of() knows */
};

struct view {
    const struct profile *profile;
    struct selection selection; /* as it was given */
    enum metric metric;         /* never METRIC_DEFAULT */
    unsigned heaps;
    double origin;      /* seconds since 1970 at time 0; 0 if unknown */
    double duration;    /* the latest end */
    double at;          /* the selected time; for METRIC_PEAK, that of the peak */
    double peak_excess; /* for METRIC_PEAK: by how many bytes, at most, chance raised the maximum */
    ARRAY(struct name) names;
    ARRAY(struct path) paths;
    ARRAY(uint32_t) processes; /* the selected ones */
    struct life *lives;        /* for each of the profile's processes */
    struct moments moments;    /* of all of those */
    bool any_runs;
    bool sums_ended;  /* the selected moment adds up several that have ended, whenever they did */
    bool omits_ended; /* it counts only those that lived side by side, and there are others */
    bool before_teardown;              /* it leaves out a clean-up */
    struct distribution *distribution; /* after view_split(); else NULL */
    struct view_private *private;
};

/* The profile must be symbolized, and outlive the view, as must the selection's texts.
 * Fails for a bad selector. */
bool view_open(struct view *view, const struct profile *profile, const struct selection *selection,
               struct error *error);

/* Likewise, but it borrows what `other` has worked out, which must outlive it. The selection may
 * differ from that one's only in its heaps, its chunks, its metric and its time. */
bool view_open_beside(struct view *view, const struct view *other,
                      const struct selection *selection, struct error *error);
void view_close(struct view *view);

/* Whether selectors were given, and no stack passes them. */
bool view_selects_nothing(const struct view *view);

/* Fails for the selectors that no input could make right. */
bool check_patterns(const struct selection *selection, struct error *error);

/* Returns the path of one process's stack, or NONE if the selectors leave it out. */
uint32_t view_path_of(const struct view *view, uint32_t process, uint32_t stack);

static inline const struct process *view_process(const struct view *view, uint32_t process)
{
    return &view->profile->processes.items[process];
}

/* Counts among the selected ones only. */
static inline const struct process *selected_process(const struct view *view, size_t place)
{
    return view_process(view, view->processes.items[place]);
}

/* Goes through those changes of a moment that the selectors keep:
 *   for (struct walk at = walk_of(view, moment); walk_next(&at);) */
struct walk {
    const struct change *change;
    uint32_t path;

    const struct view *view;
    uint32_t process;
    const uint32_t *paths;
    const struct change *next;
    size_t left;
};

static inline struct walk walk_of(const struct view *view, const struct moment *moment)
{
    return (struct walk){.view = view,
                         .process = moment->process,
                         .paths = view->lives[moment->process].paths,
                         .next = moment->changes,
                         .left = moment->selects_none ? 0 : moment->change_count};
}

static inline bool walk_next(struct walk *walk)
{
    while (walk->left > 0) {
        walk->left--;
        walk->change = walk->next++;
        prefetch_changes(walk->change);
        walk->path = walk->paths ? walk->paths[walk->change->stack]
                                 : view_path_of(walk->view, walk->process, walk->change->stack);
        if (walk->path != NONE)
            return true;
    }
    return false;
}

/* Steps on to the next change, and returns true, if that frees just what this one allocates. */
static inline bool walk_to_undoing(struct walk *walk)
{
    if (walk->left == 0 || !change_is_undone_by(walk->change, walk->next))
        return false;
    walk->left--;
    walk->change = walk->next++;
    return true;
}

/* Of one process or (NONE) of all. */
static inline const struct moments *view_moments(const struct view *view, uint32_t process)
{
    return process == NONE ? &view->moments : &view->lives[process].moments;
}

/* Whether a moment is part of the figures at a time. */
static inline bool view_counts(const struct view *view, const struct moment *moment, double time)
{
    return moment->end <= time &&
           (time < view->at || moment->end <= view->lives[moment->process].counted_until);
}

/* The view's time at which a process started. */
static inline double view_process_offset(const struct view *view, uint32_t process)
{
    return view->lives[process].start;
}

static inline const char *step_name(const struct view *view, const struct step *step)
{
    return view->names.items[step->name].text;
}

static inline const char *step_label(const struct view *view, const struct step *step)
{
    return view->names.items[step->name].label;
}

static inline const struct stack *path_stack(const struct view *view, uint32_t path)
{
    return &view->profile->stacks.items[view->paths.items[path].stack];
}

static inline enum heap path_heap(const struct view *view, uint32_t path)
{
    return path_stack(view, path)->heap;
}

/* How many names two paths have in common from the root, up to and including a step. */
uint32_t shared_depth(const struct path *model, uint32_t step, const struct path *path);

struct place {
    const char *file; /* "" if unknown */
    uint32_t line;    /* 0 if unknown */
};

/* Where a step makes its call. */
struct place step_place(const struct view *view, const struct step *step);

/* Only the line of that. */
static inline uint32_t step_line(const struct view *view, const struct step *step)
{
    return step->frame == NONE ? 0 : view->profile->frames.items[step->frame].line;
}

/* NULL for a step that the view made up. */
const struct function *step_function(const struct view *view, const struct step *step);

/* "" for a step that lies in no module. */
const char *step_module(const struct view *view, const struct step *step);

/* Reads a WHEN: 90s, -10m, 50%, an ISO time, start, end, peak, teardown or a mark's name. */
bool view_parse_time(const struct view *view, const char *when, double *time, struct error *error);

/* The level of one process or (NONE) of all, of those that live at each moment up to `until`. */
struct level view_level(const struct view *view, uint32_t process, double until);

/* What one path did in a stretch of time. */
struct totals {
    struct amount allocated, freed;
    double temporary, temporary_variance; /* in blocks */
    double absent; /* live bytes that are not resident; only under METRIC_RESIDENT */
};

static inline void totals_add(struct totals *totals, const struct change *change)
{
    amount_add(change->kind == CHANGE_ALLOCATED ? &totals->allocated : &totals->freed,
               change->amount);
    if (change->is_temporary) {
        totals->temporary += change->amount->objects;
        totals->temporary_variance += change->amount->objects_variance;
    }
}

/* Sums the moments that count at `time`, for one process or (NONE) for all. Returns one item for
 * each path; the caller frees it. */
struct totals *view_totals(const struct view *view, uint32_t process, double time);

struct path_bytes {
    double allocated, live;
};

/* The same of all processes, but only the bytes, which is twice as quick. */
struct path_bytes *view_bytes(const struct view *view, double time);

/* Whether what a process holds is part of the figures at a time, and its own time then. */
bool view_holds_process(const struct view *view, uint32_t process, double time, double *own_time);

/* For each path, the share of its live bytes that is resident at a time, in one process or (NONE)
 * in all. With none live, it is the share that was last seen. The caller frees it. */
double *view_resident_shares(const struct view *view, uint32_t process, double time);

/* The same for several times, in one pass. */
void view_resident_shares_at(const struct view *view, uint32_t process, const double *times,
                             double **shares, size_t count);

/* A figure in the unit of some metric. */
struct estimate {
    double value, variance;
};

static inline void estimate_add(struct estimate *sum, struct estimate part)
{
    sum->value += part.value;
    sum->variance += part.variance;
}

/* Its objects if the metric is a count, and else its bytes. */
static inline struct estimate amount_estimate(const struct amount *amount, enum metric metric)
{
    return metric_is_count(metric) ? (struct estimate){amount->objects, amount->objects_variance}
                                   : (struct estimate){amount->bytes, amount->bytes_variance};
}

/* A free takes back the very weight and variance that its allocation added. */
static inline struct estimate live_estimate(struct estimate allocated, struct estimate freed)
{
    const double rounding = 1e-12;
    struct estimate live = {allocated.value - freed.value, allocated.variance - freed.variance};
    if (live.value == 0 || live.variance < rounding * allocated.variance)
        live.variance = 0;
    return live;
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

/* A bit for each heap that a metric shows, unless a selection names others. */
unsigned usual_heaps(enum metric metric);

/* A bit for each heap that any stack is of. */
unsigned heaps_present(const struct profile *profile);

const char *metric_name(enum metric metric);
enum metric metric_named(const char *name); /* which must be one */
const char *heap_name(enum heap heap);

#endif
