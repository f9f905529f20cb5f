/* Judges a seccomp filter: for the library as one is installed, and for the command before it
 * attaches. */
#ifndef FORMAT_SECCOMP_H
#define FORMAT_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether the caller surely survives this system call, whatever its arguments. */
bool filter_spares_call(const struct sock_fprog *filter, uint32_t call);

#endif
