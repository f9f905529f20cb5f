/* A path of holders is a stack, so holders can be drawn, saved and compared like any profile. */
#ifndef HOLDERS_PROFILE_H
#define HOLDERS_PROFILE_H

#include "report/holders/graph/holders.h"
#include "report/profile/profile.h"

/* In a snapshot of holders: the kind of heap. Its frames are variables, not functions. */
#define FACT_HOLDERS "holders"

/* The root frame of what is surely lost. */
#define LOST_FRAME "[lost]"

/* Adds one process, of one moment. `path` is that of the input, or "". */
void holders_add_to_profile(const struct holders *holders, const char *path, enum heap heap,
                            struct profile *profile);

/* Its name in the profile, or NULL if it is no frame there. The caller frees it. */
char *holder_frame_name(const struct holders *holders, uint32_t holder);

/* "sessions > payload", or "scratch, in thread 7". The caller frees it. */
char *holder_title(const struct holders *holders, uint32_t holder);

#endif
