/* What a diff's table and its flame graph both say. The caller frees the texts. */
#ifndef OUTPUT_DIFF_TEXT_H
#define OUTPUT_DIFF_TEXT_H

#include "report/analysis/ranking/diff.h"

bool diff_has_changes(const struct diff *diff);

/* "live changed by +12.0 MiB ± 1.00 MiB, from 3.00 MiB to 15.0 MiB" */
char *diff_headline(const struct diff *diff);

/* Whether it is among the `limit` that grew most, or that shrank most. 0 is all. */
bool diff_lists(const struct function_changes *list, const struct function_change *change,
                size_t limit);

/* "server.c:12, through xmalloc". The caller frees it. */
char *change_origin(const struct diff *diff, const struct function_change *owner);

#endif
