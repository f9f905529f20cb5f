/* Who keeps the JavaScript objects of a process, a core or a heap snapshot.
 *
 *   .heapsnapshot -> snapshot/ --.                .- variables.c: the roots
 *                                 +-> heap.h ----+
 *   process, core -> outside/ ---'                '- paths.c: the words on a path
 *
 * Free the holders even after a failure. */
#ifndef HOLDERS_V8_H
#define HOLDERS_V8_H

#include "report/holders/names/allocating.h"

/* By its name or its first bytes. */
bool is_heap_snapshot(const char *path);
bool find_snapshot_holders(struct holders *holders, const char *path, struct error *error);

/* Whether V8 is among its modules, in a version that can be read or not. */
bool runs_v8(struct target *target, const struct native_options *options);
bool find_v8_holders(struct holders *holders, struct target *target,
                     const struct native_options *options, struct error *error);

#endif
