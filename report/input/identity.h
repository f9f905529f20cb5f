/* Whose a recording is, from its first bytes alone. */
#ifndef INPUT_IDENTITY_H
#define INPUT_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>

struct identity {
    long pid, parent_pid; /* the parent is 0 for the first process of a run */
    uint64_t start_us;    /* since 1970 */
    uint64_t extents;     /* FACT_EXTENTS, or 0 */
};

/* Returns false unless it is the recording of a process on this host. */
bool read_identity(int file, struct identity *identity);

#endif
