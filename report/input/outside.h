/* Watches running processes from outside, through /proc. An idle one takes no readings of its own,
 * nor can one that has changed its root. Watching takes at most about 3% of a processor. */
#ifndef INPUT_OUTSIDE_H
#define INPUT_OUTSIDE_H

#include "report/input/input.h"
#include "report/input/readings.h"

struct observer {
    char *path; /* of the recording */
    struct identity identity;
    long pid;                            /* as we know it; 0 once the recording has no writer */
    double start, last_look, rollup_due; /* on the monotonic clock */
    struct vitals rollup;                /* the last that smaps_rollup gave */
    double rollup_work;                  /* the processor time that it has taken */
    struct readings readings;
    size_t saved; /* bytes of those, in the file beside the recording */
};

/* All zeros is an empty one. */
struct observers {
    ARRAY(struct observer) all;
    double rest_until;
};

/* Starts to watch the writer of a recording, unless it is watched already. Returns NULL if it does
 * not run on this machine. The result moves when the next is added. */
struct observer *observers_follow(struct observers *observers, const char *path);

/* Follows these files too, which may be NULL, and takes a reading of each process, unless the last
 * round was too recent for what it cost. */
void observers_look(struct observers *observers, const struct input_files *files);

/* Adds all that was seen of a process to it, with a fresh reading if it runs. */
void observers_complete(struct observers *observers, struct process *process);

/* Forgets those that have had no writer for so many seconds. */
void observers_forget_ended(struct observers *observers, double seconds);

void observers_free(struct observers *observers);

#endif
