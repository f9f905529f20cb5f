/* Whether this process's recording gets a file, and whether that outlasts the process.
 *
 * The first process's always does. A descendant makes its file as it starts, so that it is in the
 * totals for as long as it lives. As it ends it takes the file away again if it was brief, or if
 * the folder was full when it began, and counts itself in the tally. See newborns.h for one that is
 * killed. Takes no lock. */
#ifndef PRELOAD_RETENTION_H
#define PRELOAD_RETENTION_H

#include <stdbool.h>
#include <stdint.h>

/* What a process has done so far. */
struct life {
    uint64_t time_us, allocated_bytes, peak_bytes;
    bool has_run_short; /* a request for memory has failed, or a block was found lost */
};

/* Once in each process. Returns false if the recording has stopped. */
bool retention_begin(void);

/* Whether it is too early to say that anyone will want this recording. */
bool retention_is_brief(struct life life);

/* After each sample. */
void retention_review(struct life life);

/* Returns true if the file stays. A process that `goes_on`, in another program, is not counted. */
bool retention_end(struct life life, bool goes_on);

/* After an exec that failed. */
void retention_resume(void);

#endif
