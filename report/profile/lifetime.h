/* Which process an input is of, when it lived, and when its work ended.
 *
 * A process's memory ends when it does, and a dump of it gives way to the next. Once none runs, the
 * end of a view is each process's own end, and its teardown each one's own teardown. */
#ifndef PROFILE_LIFETIME_H
#define PROFILE_LIFETIME_H

#include "report/profile/view.h"

/* Processes that start within so many seconds were started together. */
enum { TOGETHER = 1 };

/* The same for all recordings and dumps of one process. NULL if the input does not say; else the
 * caller frees it. */
char *process_identity(const struct process *process);

/* The pid of the process that a worker was forked from, or else its own. Interned; may be NULL. */
const char *process_master(const struct process *process);

/* The moment before a process began to clean up, in its own seconds. Its duration if it runs, was
 * killed, or freed nothing on the way out. */
double process_teardown(const struct profile *profile, const struct process *process);

/* The same for one of a view's processes, worked out once. */
double view_process_teardown(const struct view *view, uint32_t process);

/* The latest teardown among a view's processes, or its end if one runs. */
double view_teardown(const struct view *view);

/* The selected moment on one process's clock: negative before its start, and no later than its
 * end. */
double view_process_time(const struct view *view, uint32_t process);

/* Whether what a process holds is part of the view's figures at the selected moment. */
bool view_counts_process(const struct view *view, uint32_t process);

/* The bytes that one process, or (NONE) all, had ended without freeing by the selected moment. */
double view_unfreed(const struct view *view, uint32_t process);

/* For how long, up to the selected moment, any recorded process lived. 0 for snapshots. */
double view_seconds_lived(const struct view *view);

/* Selects a moment, and with `at_teardown` leaves out the clean-up of each process that ended. */
void view_move(struct view *view, double time, bool at_teardown);

/* For view_open(): sets the clock, the lives and the moments. */
void lives_build(struct view *view);

#endif
