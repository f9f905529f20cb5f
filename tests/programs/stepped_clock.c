/* Preloaded beside the library, this gives it a clock that stands still until the program moves it,
 * with access("clock+MILLISECONDS"), which every language can call. It is for programs that
 * scripted_clock.c cannot be linked into. Link with -z initfirst. */
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#define VDSO_CLOCK __vdso_clock_gettime
#else
#define VDSO_CLOCK __kernel_clock_gettime
#endif

#ifndef CLOCK_START /* in seconds since 1970 */
#define CLOCK_START 0
#endif

enum { SECOND_US = 1000000 };

static atomic_long stepped_us, readings;

/* A microsecond for each reading keeps events in their order. Processes compare the time of day. */
int VDSO_CLOCK(clockid_t clock, struct timespec *time)
{
    long us = clock == CLOCK_THREAD_CPUTIME_ID ? 0
              : clock == CLOCK_REALTIME        ? stepped_us
                                               : stepped_us + ++readings;
    *time = (struct timespec){CLOCK_START + us / SECOND_US, us % SECOND_US * 1000};
    return 0;
}

int access(const char *path, int mode)
{
    static const char STEP[] = "clock+";
    if (strncmp(path, STEP, strlen(STEP)) == 0)
        stepped_us += 1000 * strtol(path + strlen(STEP), NULL, 10);
    return faccessat(AT_FDCWD, path, mode, 0);
}

/* The library takes the first image that has the clock, and the vDSO comes right after the program.
 * The loader has read this field by now. */
__attribute__((constructor)) static void hide_vdso(void)
{
    static ElfW(Dyn) nothing[] = {{.d_tag = DT_NULL}};
    for (struct link_map *image = _r_debug.r_map; image; image = image->l_next) {
        if (image->l_addr != 0 && image->l_addr == getauxval(AT_SYSINFO_EHDR))
            image->l_ld = nothing;
    }
}
