/* Where a finding can send the user on to `heapprof holders`. */
#ifndef ANALYSIS_HOLDERS_COMMAND_H
#define ANALYSIS_HOLDERS_COMMAND_H

#include "report/profile/view.h"

/* "heapprof holders 4312", which the caller frees. NULL unless the process runs on this machine and
 * that command can read this heap. */
char *holders_command_for(const struct view *view, uint32_t process, enum heap heap);

bool holders_can_read(enum heap heap);

/* A fix ends with these words and more, and then that command. */
#define HOLDERS_ADVICE " To see which variable keeps the memory"

/* For when the holders have been looked for. */
void drop_holders_advice(char *fix);

#endif
