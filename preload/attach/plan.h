/* An allocator that is linked into the executable. */
#ifndef PRELOAD_ATTACH_PLAN_H
#define PRELOAD_ATTACH_PLAN_H

/* For one that was not hooked: says so in the recording, if the executable exports a malloc. */
void note_own_malloc(void);

#endif
