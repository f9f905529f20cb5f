/* Names for generated code, from the /tmp/perf-PID.map that JIT runtimes write for perf. */
#ifndef SYMBOLS_PERF_MAP_H
#define SYMBOLS_PERF_MAP_H

#include "report/profile/profile.h"
#include "report/symbols/addresses.h"

/* Sets the item of `frames` for each address that the process's map names, and leaves the others.
 * `sysroot` may be NULL. */
void perf_map_find(struct profile *profile, const struct process *process, const char *sysroot,
                   struct addresses addresses, struct frame *frames);

#endif
