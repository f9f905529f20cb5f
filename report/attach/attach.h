/* Starts and ends a recording in a process that is already running.
 *
 *   host, seccomp   look without touching, and refuse what would be harmed
 *   moment          stop one thread where it holds no lock that we need
 *   borrow, stub    make it call functions
 *   loading         dlopen the library
 *   patching        with all threads stopped, hook the functions that gates and allocators decode
 *   request         tell the library to start
 *
 * The work is done by a child in a session of its own, which finishes it if the command is killed
 * or stopped. If that is killed too, every step has left the process sound. */
#ifndef ATTACH_ATTACH_H
#define ATTACH_ATTACH_H

#include "report/base/error.h"

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

struct attach_result {
    pid_t pid; /* the process's, if a thread's was given */
    char name[96];
    char recording[PATH_MAX];   /* as the process sees it */
    char destination[PATH_MAX]; /* the folder that was asked for */
    uint64_t family;            /* the same in the children that it forks */
    uint64_t resident_bytes;
    double pause;              /* the longest that any thread was held, in seconds */
    bool has_linked_allocator; /* which was hooked */
    bool was_attached;
    bool is_gone; /* it has ended, or executed another program */
};

/* The settings are this process's HEAPPROF_ variables. Both paths are absolute. */
bool attach_process(pid_t pid, const char *library, const char *folder,
                    struct attach_result *result, struct error *error);

/* Succeeds, with was_attached false, if there is nothing to do. A `family` other than 0 limits it
 * to that attachment. */
bool detach_process(pid_t pid, uint64_t family, struct attach_result *result, struct error *error);

#endif
