/* A path's owner is its innermost frame that is the user's own, or else its innermost package's.
 * Every ranking that looks past libraries takes it from here. The origins follow from the whole
 * profile, so no selector but --own and --not-own changes them. */
#ifndef PROFILE_OWNER_H
#define PROFILE_OWNER_H

#include "report/profile/functions.h"
#include "report/profile/origin.h"

/* The owner's index among the path's steps. */
uint32_t path_owner(const struct view *view, uint32_t path);

static inline const struct step *owner_step(const struct view *view, uint32_t path)
{
    return &view->paths.items[path].steps[path_owner(view, path)];
}

/* A step that the view made up is the runtime's. */
enum origin step_origin(const struct view *view, const struct step *step);

/* "--own" or "--not-own", if it was given and matches nothing; else NULL. */
const char *idle_owner_option(const struct view *view);

/* Before two profiles are compared: what either shows of a function then holds in both. */
void owners_reconcile(const struct view *older, const struct view *newer,
                      const struct matching *matching);

/* Writes the names of the user's own steps up to `last`, which is always among them, or of the
 * packages' if there are none. Returns how many; `names` needs room for last + 1. */
size_t shortened_path(const struct view *view, uint32_t path, uint32_t last, const char **names);

/* Whether a name is that of a place where every program or thread starts. */
bool is_entry_point(const char *name);

#endif
