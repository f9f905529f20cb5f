/* The recording's file. It is opened by its name for each piece of work, and is known again by its
 * inode. Takes no lock. A `long` result is 0 or a negative errno. */
#ifndef PRELOAD_FILE_H
#define PRELOAD_FILE_H

#include "preload/host/errand.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

/* Why a file that was made can no longer be used. */
enum { FILE_WAS_DELETED = -ESTALE, FILE_WAS_TRUNCATED = -ENODATA };

struct file_mapping {
    char *start; /* NULL if the file cannot be mapped */
    size_t size;
    bool is_locked;
    bool is_in_place; /* a store into a part that was written before cannot fail for lack of room */
};

/* Makes NAME.PID.heapprof with these contents, for its owner alone. The name appears only when the
 * contents are there, and never replaces or follows anything. Maps `mapping->size` bytes, which may
 * reach past the end, and takes the lock that shows readers a live writer. The lock lasts as long
 * as the mapping, which children do not inherit. */
long file_create(const void *contents, size_t size, struct file_mapping *mapping);

const char *file_path(void);

/* Whether it is still there, and whole. */
long file_check(void);

struct file_part {
    uint64_t offset;
    const void *bytes;
    size_t size;
};

/* Writes them in order, and checks the file and its limit once for all. */
long file_write(const struct file_part *parts, size_t count);

long file_read(uint64_t offset, void *bytes, size_t size);
long file_resize(uint64_t size);

/* Opens the file once for all the calls that the work makes. Fails without running it. */
long file_while_open(errand_work *work, void *argument);

/* Holds a descriptor from now on, for a process that is about to lose the right to open files. */
void file_keep_open(void);

/* Takes this process's own file away again. */
long file_remove(void);

/* Lets go of the file, as a forked child must. The mapping is the caller's. */
void file_forget(void);

#endif
