/* Files that are only memory and end with their last descriptor: those of memfd_create, and the
 * deleted ones of /dev/shm. What is written to one is in no count of the process's pages. */
#ifndef FORMAT_MEMORY_FILES_H
#define FORMAT_MEMORY_FILES_H

#include "format/vitals.h"

/* A count of them, which may be spread over several calls. All zeros but `call` is a start. */
struct memory_files {
    /* Makes a system call. Returns a negative errno on failure. */
    long (*call)(long number, long a, long b, long c, long d, long e, long f);

    uint64_t position, bytes; /* the first is in the folder of descriptors */
    bool has_met_any;
    _Alignas(uint64_t) char listing[1024];
    uint32_t counted[127]; /* recent inodes, so that a duplicate descriptor adds nothing */
};

/* Looks at up to `limit` more descriptors. If those were the last, it sets VITAL_MEMORY_FILES, and
 * the next call starts again. */
void memory_files_count(struct memory_files *files, struct vitals_walk *walk, uint64_t limit,
                        struct vitals *vitals);

void memory_files_restart(struct memory_files *files);

#endif
