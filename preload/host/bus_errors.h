/* Catches the SIGBUS of a store into a mapped file that someone has truncated.
 *
 * The host never meets the handler. It is taken away again whenever the host sets or asks for its
 * own action, and whenever a SIGBUS is not ours, which then comes once more. */
#ifndef PRELOAD_BUS_ERRORS_H
#define PRELOAD_BUS_ERRORS_H

#include <stdbool.h>

/* Runs in the handler. Returns true if the address is ours, and can now be written to. */
typedef bool bus_error_rescue(void *address);

/* Installs the handler, unless it is there. Returns whether it would run in this thread. */
bool bus_errors_catch(bus_error_rescue *rescue);

/* Whether it is still there, as far as libc's calls show. */
bool bus_errors_are_caught(void);

/* Around the host's own calls about SIGBUS, and on leaving. They give the host's action back. */
void bus_errors_suspend(void);
void bus_errors_resume(void);

/* In a forked child. */
void bus_errors_reset_lock(void);

#endif
