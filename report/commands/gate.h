/* The verdicts of --fail-above. A gate must not pass because it could not look. Each returns the
 * exit status, and unless that is 0 sets the error. */
#ifndef COMMANDS_GATE_H
#define COMMANDS_GATE_H

#include "report/analysis/growth/lost.h"
#include "report/analysis/ranking/diff.h"

int gate_diff(const struct diff *diff, double most, struct error *error);

/* `ran_out` is whether a process ran out of memory. */
int gate_leaks(const struct view *view, const struct leaks *leaks, const struct lost *lost,
               bool ran_out, double most, struct error *error);

#endif
