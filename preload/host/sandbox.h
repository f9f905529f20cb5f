/* A host may run under a seccomp filter that kills it for a system call that it never makes itself.
 * The calls that such a filter might kill for are forbidden (base/sys.h), and so merely fail. */
#ifndef PRELOAD_SANDBOX_H
#define PRELOAD_SANDBOX_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

/* In a newly executed program, before any system call. Takes an ancestor's sandbox_forbidden(). */
void sandbox_start(uint64_t forbidden);

/* Libraries probe for seccomp with bad arguments, and the kernel then installs nothing. */
bool sandbox_is_filter(const struct sock_fprog *filter);

/* The calls that a filter which is about to be installed might kill for, whatever their arguments.
 * NULL is the strict mode, which allows next to nothing. */
uint64_t sandbox_inspect(const struct sock_fprog *filter);

void sandbox_forbid(uint64_t calls);
uint64_t sandbox_forbidden(void);

/* Whether a recording can go on without these calls. */
bool sandbox_can_spare(uint64_t calls);

#endif
