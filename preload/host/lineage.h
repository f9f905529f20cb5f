/* Who this process is, and where it comes from. */
#ifndef PRELOAD_LINEAGE_H
#define PRELOAD_LINEAGE_H

#include "preload/base/compiler.h"
#include "preload/base/sys.h"

#include <stdbool.h>
#include <stdint.h>

enum { PROGRAM_NAME_SIZE = 65 };

struct lineage {
    char program[PROGRAM_NAME_SIZE]; /* fit for a file's name */
    char parent_program[PROGRAM_NAME_SIZE];
    int pid;
    int parent_pid;      /* 0 if the parent was not profiled */
    bool is_first;       /* the user named it, so it gets a recording however small it is */
    bool has_new_folder; /* it is the first program to record there */
    bool user_was_told;  /* an ancestor could not start recording, and said why */
    bool was_forked;     /* and has not executed a program since */
    bool missed_a_fork;  /* a raw clone, which may have inherited the allocator's locks held */
    uint64_t start_us;   /* on the monotonic clock */
    uint64_t start_wall_us;
    struct file_identity first_recording; /* the one that holds the family's tally */
};

extern HIDDEN struct lineage lineage;

/* What an ancestor's sandbox_forbidden() was. Makes no system call. */
uint64_t lineage_forbidden_calls(void);

/* In a newly executed program. */
void lineage_start(void);

/* Before lineage_start, in a process that is attached to. */
void lineage_forget(void);

/* In a forked child. */
void lineage_forked(void);

/* Passes the folder and this process's identity on to its descendants. */
void lineage_hand_down(bool has_stopped);

/* Again, after more calls were forbidden. */
void lineage_hand_down_sandbox(void);

/* By this process or an ancestor, since the first process started. New mounts count too. */
bool lineage_root_has_changed(void);

/* Whether its path still leads to it, as through a bind mount. */
bool lineage_sees_first_recording(void);

/* NULL if there is none on this machine. */
const char *lineage_first_recording_path(void);
bool lineage_set_first_recording(const char *path);

#endif
