/* Words for what a view shows. The caller frees each result, which holds users' text. */
#ifndef OUTPUT_CAPTION_H
#define OUTPUT_CAPTION_H

#include "report/profile/view.h"

/* "app (pid 12)", "4 processes of solver", "jeprof.0.heap" */
char *view_subject(const struct view *view);

/* "97.7 MiB ± 1.20 MiB allocated in 3.2 s" */
char *view_headline(const struct view *view, struct estimate total);

/* "97.7 MiB ± 1.20 MiB", or for an exact figure "97.7 MiB" */
char *estimate_text(struct estimate estimate, enum unit unit);

/* A sentence on what ended processes left, or on how far chance raised the peak; or NULL. */
char *total_caveat(const struct view *view, struct estimate total);

#endif
