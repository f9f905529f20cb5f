/* A process's resident memory over time: its parts, and the highs that fell between readings. */
#ifndef WEB_RESIDENT_H
#define WEB_RESIDENT_H

#include "report/profile/profile.h"

#include <jansson.h>

/* The "key" and "label" of each part. */
json_t *resident_parts_json(void);

/* Adds each part to `signals` under its key, as since, time and value of each point in turn. It
 * splits the highest reading in each `cell` of time, on a clock that starts the process at
 * `offset`. */
void add_resident_parts(json_t *signals, const struct profile *profile,
                        const struct process *process, double offset, double cell);

/* [since, time, bytes] for each rise of the kernel's high-water mark to well above the readings on
 * either side. */
json_t *unread_highs_json(const struct process *process);

#endif
