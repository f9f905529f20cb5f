/* What `diff` and `explain --diff` share. A diff's ends are OLD NEW, or INPUT --from --to. */
#ifndef COMMANDS_COMPARISON_H
#define COMMANDS_COMPARISON_H

#include "report/analysis/ranking/diff.h"
#include "report/commands/command.h"

/* Refers to itself, so it must not move. With one input, only the first profile is used. */
struct comparison {
    struct profile profiles[2];
    struct view views[2];
    struct diff diff;
    struct profile notes; /* holds only the warnings about it */
};

/* Close it also after a failure. */
bool comparison_open(struct comparison *comparison, const struct invocation *invocation,
                     struct error *error);

/* Compares the profiles of an open comparison under another metric and other heaps. Prints nothing.
 * Close `other` first, also after a failure. */
bool comparison_open_again(struct comparison *other, const struct comparison *first,
                           const struct invocation *invocation, enum metric metric, unsigned heaps);

void comparison_close(struct comparison *comparison);

#endif
