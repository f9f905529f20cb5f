/* A file that the library keeps open in a host that knows nothing of it. Its number is high, so
 * the host's own opens get the numbers that they would have got. Daemons close everything and
 * reuse the numbers, so it is checked before each use. All zeros is a closed one. */
#ifndef PRELOAD_DESCRIPTOR_H
#define PRELOAD_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

struct descriptor {
    int number;
    uint64_t device, inode;
};

/* Has the kernel widen its table of descriptors now. Once there is a second thread, that waits for
 * an RCU grace period: tens of milliseconds, inside some allocation. */
void descriptors_make_room(void);

/* Takes over an open file and closes `low`. Returns the new number, or a negative errno. */
int descriptor_keep(struct descriptor *descriptor, int low);

/* Returns the number, or -1 if it is no longer this file. */
int descriptor_number(struct descriptor *descriptor);

void descriptor_close(struct descriptor *descriptor);

#endif
