/* LeakSanitizer's suppressions: lines of `leak:PATTERN`. A pattern may stand anywhere in the name
 * of any function, source file or module of a stack. `*` is any text; `^` and `$` are the ends. */
#ifndef ANALYSIS_SUPPRESSIONS_H
#define ANALYSIS_SUPPRESSIONS_H

#include "report/profile/view.h"

/* All zeros is an empty set. */
struct suppressions {
    ARRAY(char *) patterns;
};

/* Adds a file's patterns. */
bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error);
void suppressions_free(struct suppressions *suppressions);

/* Returns, for each of the view's paths, whether it is suppressed. The caller frees it. */
bool *suppressed_paths(const struct suppressions *suppressions, const struct view *view);

bool pattern_matches(const char *pattern, const char *text);

#endif
