/* Preloaded into the command, it kills the tracer just before its DIES_ATth change to a process. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LAST_PEEK = 3, GETREGS = 12 };

long traced(int request, long thread, long address, long data) __asm__("ptrace");

static void count_step(void)
{
    static long steps;
    if (++steps == strtol(getenv("DIES_AT") ?: "0", NULL, 10))
        raise(SIGKILL);
}

/* libc's returns the word of a peek, which the kernel stores. */
long traced(int request, long thread, long address, long data)
{
    long word;
    if (request > 0 && request <= LAST_PEEK)
        return syscall(SYS_ptrace, request, thread, address, &word) == 0 ? word : -1;
    if (request != GETREGS)
        count_step();
    return syscall(SYS_ptrace, request, thread, address, data);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    count_step();
    return syscall(SYS_pwrite64, file, bytes, size, offset);
}
