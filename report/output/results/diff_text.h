/* What a diff's table and its flame graph both say. The caller frees the texts. */
#ifndef OUTPUT_DIFF_TEXT_H
#define OUTPUT_DIFF_TEXT_H

#include "report/analysis/ranking/diff.h"

bool diff_has_changes(const struct diff *diff);

/* "live changed by +12.0 MiB ± 1.00 MiB, from 3.00 MiB to 15.0 MiB" */
char *diff_headline(const struct diff *diff);

/* Whether a function is among the `limit` that grew most, or those that shrank most. 0 is all. */
bool diff_lists(const struct diff *diff, const struct function_change *change, size_t limit);

/* "cache.c:12", or for a wrapper "from load_index, index.c:40". */
char *change_origin(const struct function_change *change);

#endif
