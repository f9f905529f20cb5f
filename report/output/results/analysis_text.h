/* The results of `leaks`, `diff` and `explain`, for people. */
#ifndef OUTPUT_ANALYSIS_TEXT_H
#define OUTPUT_ANALYSIS_TEXT_H

#include "report/analysis/findings/findings.h"

#include <stdio.h>

void print_leaks(FILE *out, const struct view *view, const struct leaks *leaks);

/* Lists at most `limit` functions that grew and as many that shrank; 0 is all. */
void print_diff(FILE *out, const struct diff *diff, size_t limit);
void write_diff_svg(FILE *out, const struct diff *diff);

/* `subject` says what was looked at, and `unit` is that of the findings' paths. */
void print_findings(FILE *out, const char *subject, const struct findings *findings,
                    enum unit unit);

/* "old.heapprof to new.heapprof", "app (pid 12) from 1 s to 4 s". The caller frees it. */
char *diff_subject(const struct diff *diff);

#endif
