/* How a push that follows its inputs comes to an end. A signal cuts the present round short. A last
 * round then has a few seconds for what is left. A second signal ends the command at once. */
#ifndef COMMANDS_PUSH_STOP_H
#define COMMANDS_PUSH_STOP_H

#include <stdbool.h>

/* Catches and unblocks SIGINT, SIGTERM and SIGHUP, but for any that is ignored, as under nohup. */
void stop_catch_signals(void);

/* Whether a signal has come, and the last round has not begun. */
bool stop_is_pending(void);

void stop_begin_last_round(void);

/* Whether the present round must end now. */
bool stop_cancels_round(void);

/* Sleeps until a time of monotonic_seconds(), or until a signal. */
void stop_sleep_until(double time);

#endif
