/* The exports that are plain lists of stacks. Both give the view's metric at its selected time. */
#ifndef OUTPUT_STACKS_H
#define OUTPUT_STACKS_H

#include "report/profile/view.h"

#include <stdio.h>

/* "root;...;leaf VALUE". A semicolon within a name becomes a colon. */
void write_folded(FILE *out, const struct view *view);

/* Speedscope refuses negative weights. Returns how many stacks were left out for that. */
size_t write_speedscope(FILE *out, const struct view *view);

#endif
