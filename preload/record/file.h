/* Creates the recording's file, and finds it again if the host closes it. */
#ifndef PRELOAD_FILE_H
#define PRELOAD_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Makes NAME.PID.heapprof with these contents, for its owner alone. The name appears only when the
 * contents are there, and never replaces or follows anything. Stops the recording on failure. */
bool file_create(const void *contents, size_t size);

const char *file_path(void);

/* Maps the file's start, for writing where that can raise no SIGBUS, and takes the lock that shows
 * readers a live writer. The lock lasts as long as the mapping, which children do not inherit.
 * Returns NULL if there is nothing that can be written through. */
void *file_map(size_t size);

/* These return 0 or a negative errno. */
long file_write(uint64_t offset, const void *bytes, size_t size);
long file_read(uint64_t offset, void *bytes, size_t size);
long file_allocate(uint64_t size);

/* In a forked child: lets go of the parent's file. */
void file_forget(void);

#endif
