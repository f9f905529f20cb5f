/* Who keeps the memory that malloc gave out, in a process or a core. */
#ifndef HOLDERS_NATIVE_H
#define HOLDERS_NATIVE_H

#include "report/holders/names/allocating.h"

/* Free the holders even after a failure. */
bool find_native_holders(struct holders *holders, struct target *target,
                         const struct native_options *options, struct error *error);

struct lost_samples {
    ARRAY(uint64_t) addresses;
    const char *doubt; /* why more may be lost, or NULL */
};

/* For a process whose thread with this thread pointer waits in the library, on its way out. It
 * reads no names, and so is quick. */
bool find_lost_samples(struct lost_samples *lost, struct target *target, uint64_t exiting_thread,
                       struct error *error);

#endif
