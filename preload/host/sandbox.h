/* A host may install a seccomp filter that kills it for a system call that it never makes itself.
 */
#ifndef PRELOAD_SANDBOX_H
#define PRELOAD_SANDBOX_H

#include <linux/filter.h>
#include <stdbool.h>

/* Whether the filter surely lets each of the library's calls run or fail, whatever its arguments.
 */
bool sandbox_spares_us(const struct sock_fprog *filter);

#endif
