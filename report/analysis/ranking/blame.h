/* Looks through wrappers, standard libraries and runtimes to the code that the user can change. */
#ifndef ANALYSIS_BLAME_H
#define ANALYSIS_BLAME_H

#include "report/profile/view.h"

/* Returns, for each of the view's paths, the index of the innermost step that is the user's, or of
 * the best step that there is. The caller frees it. */
uint32_t *blame_steps(const struct view *view);

/* Whether a name is that of a place where every program or thread starts. */
bool is_entry_point(const char *name);

/* Whether a path runs through Python, Ruby, Perl's library or PHP. */
bool runs_under_interpreter(const struct view *view, uint32_t path);

/* Writes the names of a path's steps up to `last`, less those of standard libraries and wrappers on
 * the way, which only hide the user's own. Returns how many; `names` needs room for last + 1. */
size_t own_names(const struct view *view, uint32_t path, uint32_t last, const char **names);

static inline const char *step_name(const struct view *view, const struct step *step)
{
    return view->names.items[step->name].text;
}

static inline enum heap path_heap(const struct view *view, uint32_t path)
{
    return view->profile->stacks.items[view->paths.items[path].stack].heap;
}

static inline bool is_collected(enum heap heap)
{
    return heap == HEAP_JS || heap == HEAP_JAVA;
}

struct place {
    const char *file; /* "" if unknown */
    uint32_t line;    /* 0 if unknown */
};

/* Where a step makes its call. */
struct place step_place(const struct view *view, const struct step *step);

/* NULL for a step that the view made up. */
const struct function *step_function(const struct view *view, const struct step *step);

/* "" for a step that lies in no module. */
const char *step_module(const struct view *view, const struct step *step);

#endif
