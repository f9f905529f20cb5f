/* The functions that the host would have called without us: what RTLD_NEXT would find.
 * A wrapper must forward through these: after an attach, the function's own entry leads back to it.
 */
#ifndef PRELOAD_NEXT_H
#define PRELOAD_NEXT_H

#include "preload/base/compiler.h"

#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <threads.h>
#include <unistd.h>

/* clang-format off */
#define NEXT_FUNCTIONS(X) \
    X(malloc) X(calloc) X(realloc) X(free) \
    X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc) \
    X(mmap) X(munmap) X(mremap) X(mprotect) X(brk) X(sbrk) \
    X(mallopt) X(madvise) X(shmat) X(shmdt) \
    X(pthread_create) X(pthread_detach) X(pthread_join) X(pthread_tryjoin_np) \
    X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(thrd_create) X(thrd_detach) X(thrd_join) \
    X(setuid) X(seteuid) X(setreuid) X(setresuid) X(setfsuid) X(chroot) X(unshare) X(setns) \
    X(prctl) X(syscall) X(pthread_setname_np) X(_exit) \
    X(sigaction) X(signal) X(sysv_signal) X(sigset) \
    X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execveat)
/* clang-format on */

#define NEXT_FIELD(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* sigset */
struct next {
    NEXT_FUNCTIONS(NEXT_FIELD)
    const struct link_map *libc;
    const struct link_map *allocator; /* the image that malloc is from; set last */
};
#pragma GCC diagnostic pop

/* Until it is filled in, only `free` may be called. Each thread's first allocation takes the slow
 * path, which fills it in, so the fast paths need no test. */
extern HIDDEN struct next next;

void next_resolve(void);

static inline const struct next *resolved_next(void)
{
    if (unlikely(!next.allocator))
        next_resolve();
    return &next;
}

#endif
