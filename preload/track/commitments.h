/* What the kernel holds against its limits on mappings. These need no memory but a little stack,
 * since they are asked when there is none. Safe from any thread, inside the profiler. */
#ifndef PRELOAD_COMMITMENTS_H
#define PRELOAD_COMMITMENTS_H

#include <stdbool.h>
#include <stdint.h>

/* In bytes, and 0 if unknown. */
struct commitments {
    uint64_t address_space, data;     /* of the process */
    uint64_t commit_limit, committed; /* of the machine, if it does not overcommit */
};

struct commitments commitments_read(void);

/* Whether vm.overcommit_memory is 2. It is read once. */
bool overcommit_is_strict(void);

#endif
