/* One bug is one leak, in however many functions, heaps and processes it shows. */
#ifndef ANALYSIS_JOIN_H
#define ANALYSIS_JOIN_H

#include "report/analysis/growth/leaks.h"

/* Names a leak after a step of one of its view's paths. */
void leak_set_site(struct leak *leak, uint32_t path, uint32_t step);

/* Whether the function that it is named after is the user's own. */
bool leak_is_own(const struct leak *leak);

/* Joins the leaks of one process, moves them to the end of `all`, and frees `list`. */
void join_sites(struct leak_list *list, struct leak_list *all);

/* Joins the leaks of different processes. The figures are those of processes that leaked side by
 * side: the running ones, or else the worst. Returns the most that all can be said to have grown.
 */
double join_processes(const struct view *view, struct leak_list *all);

/* Takes from `undecided` what other growth has settled. Both are joined. */
void drop_settled(const struct leak_list *found, struct leak_list *undecided, double *growth);

#endif
