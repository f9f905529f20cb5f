/* Finds out which system calls a process's seccomp filters might kill it for, before it is made to
 * call any. Each thread may have filters of its own. */
#ifndef ATTACH_SECCOMP_H
#define ATTACH_SECCOMP_H

#include "report/attach/threads.h"

enum { CALL_WORDS = 8 };

static inline bool has_call(const uint64_t calls[CALL_WORDS], int number)
{
    return calls[number / 64] >> number % 64 & 1;
}

/* Sets a bit for each such call. Fails if loading the library or recording needs one of them, or
 * if a filter cannot be read. */
bool check_seccomp(struct threads *threads, uint64_t forbidden[CALL_WORDS], struct error *error);

#endif
