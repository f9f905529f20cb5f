/* Where a finding can send the user on to `heapprof holders`. */
#ifndef ANALYSIS_HOLDERS_COMMAND_H
#define ANALYSIS_HOLDERS_COMMAND_H

#include "report/profile/view.h"

/* "heapprof holders 4312", which the caller frees. NULL unless the process runs on this machine and
 * that command can read this heap. */
char *holders_command_for(const struct view *view, uint32_t process, enum heap heap);

#endif
