/* What a family of processes knows together: how full its folder is, and which of its members have
 * left no recording. It lies in the first process's recording (format/layout.h), which the others
 * map. A process that cannot reach that file starts a tally in its own. One thread at a time. */
#ifndef PRELOAD_TALLY_H
#define PRELOAD_TALLY_H

#include "format/layout.h"

/* Maps the tally of that recording, for this process and its forks. */
bool tally_join(const char *path);
bool tally_is_joined(void);

/* Once the recording has stopped. */
void tally_leave(void);

enum folder_state {
    FOLDER_HAS_ROOM,
    FOLDER_IS_FULL,   /* a new recording may last only as long as its process */
    FOLDER_OVERFLOWS, /* those of living or killed processes have filled it far over */
};

enum folder_state tally_folder_state(void);

/* A file was made, or with -1 was withdrawn. */
void tally_count_file(int files);

/* A finished recording stays, and has this size. */
void tally_count_bytes(uint64_t size);

/* Adds a process, or with -1 takes it back. */
void tally_leave_out(enum left_out why, int processes, uint64_t allocated_bytes);

/* A heap of over this size is kept however full the folder is. It is twice the largest that was. */
uint64_t tally_outstanding_size(void);
void tally_note_peak(uint64_t bytes);

/* See newborns.h. */
void tally_add_newborn(const char *path);
void tally_remove_newborn(void);
void tally_sweep_newborns(void);

#endif
