/* Who this process is, and where it comes from. */
#ifndef PRELOAD_LINEAGE_H
#define PRELOAD_LINEAGE_H

#include "preload/base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { PROGRAM_NAME_SIZE = 65 };

struct lineage {
    char program[PROGRAM_NAME_SIZE]; /* fit for a file's name */
    char parent_program[PROGRAM_NAME_SIZE];
    int pid;
    int parent_pid;     /* 0 if the parent was not profiled */
    bool is_first;      /* the user named it, so it gets a recording however small it is */
    bool user_was_told; /* an ancestor could not start recording, and said why */
    bool missed_a_fork; /* a raw clone, which may have inherited the allocator's locks held */
    uint64_t start_us;  /* on the monotonic clock */
    uint64_t start_wall_us;
};

extern HIDDEN struct lineage lineage;

/* In a newly executed program. */
void lineage_start(void);

/* In a forked child. */
void lineage_forked(void);

/* Passes the folder and this process's identity on to its descendants. */
void lineage_hand_down(bool has_stopped);

#endif
