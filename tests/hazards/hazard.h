/* Helpers shared by the hazard programs; valid as C and as C++. Include it first.
 * Nothing here allocates except the functions whose purpose is to allocate. */
#ifndef HAZARD_H
#define HAZARD_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define NOINLINE __attribute__((noinline, noclone))
#define COUNT(a) ((int)(sizeof(a) / sizeof((a)[0])))

#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, v) __atomic_store_n(&(x), (v), __ATOMIC_SEQ_CST)
#define BUMP(x) __atomic_add_fetch(&(x), 1, __ATOMIC_SEQ_CST)

/* Stops the compiler from turning the preceding call into a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Uses raw system calls, so it works with a cancellation pending and after fork. */
static inline __attribute__((noreturn)) void fail_at(const char *file, int line, const char *what)
{
    char text[400];
    int n =
        snprintf(text, sizeof text, "%s:%d: failed: %.250s (errno %d)\n", file, line, what, errno);
    syscall(SYS_write, 2, text, n < (int)sizeof text ? n : (int)sizeof text - 1);
    for (;;)
        syscall(SYS_exit_group, 1);
}

#define FAIL(what) fail_at(__FILE__, __LINE__, (what))
#define CHECK(cond) ((cond) ? (void)0 : FAIL(#cond))

static inline int ok(void)
{
    CHECK(write(1, "ok\n", 3) == 3);
    return 0;
}

/* Hide a value from the optimiser, which would otherwise drop malloc/free pairs. */
static inline void *opaque(void *p)
{
    __asm__ volatile("" : "+r"(p) : : "memory");
    return p;
}

static inline size_t opaque_size(size_t n)
{
    __asm__ volatile("" : "+r"(n) : : "memory");
    return n;
}

static inline void *filled(size_t size, int byte)
{
    void *p = opaque(malloc(size));
    CHECK(p != NULL);
    return opaque(memset(p, byte, size));
}

static inline int holds(const void *p, size_t size, int byte)
{
    const unsigned char *b = (const unsigned char *)opaque((void *)p);
    return size == 0 || (b[0] == (unsigned char)byte && memcmp(b, b + 1, size - 1) == 0);
}

/* Allocates and frees about `total` bytes in blocks of 16 B to 64 KiB, eight live at a time. */
static NOINLINE __attribute__((unused)) void churn(size_t total)
{
    unsigned char *live[8] = {0};
    size_t size[8] = {0};
    uint32_t state = (uint32_t)total | 1;
    for (size_t done = 0, i = 0; done < total; i = (i + 1) % 8) {
        if (live[i]) {
            CHECK(live[i][0] == i && live[i][size[i] - 1] == i);
            free(live[i]);
        }
        state = state * 1664525u + 1013904223u;
        size[i] = 16 + ((state >> 16) >> ((state >> 12) & 3));
        live[i] = (unsigned char *)opaque(malloc(size[i]));
        CHECK(live[i] != NULL);
        live[i][0] = live[i][size[i] - 1] = (unsigned char)i;
        done += size[i];
    }
    for (int i = 0; i < 8; i++)
        free(live[i]);
}

static inline double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static inline void nap_us(long us)
{
    struct timespec t = {us / 1000000, us % 1000000 * 1000};
    while (nanosleep(&t, &t) != 0 && errno == EINTR) {
    }
}

static inline pthread_t start(void *(*body)(void *), void *arg)
{
    pthread_t t;
    CHECK(pthread_create(&t, NULL, body, arg) == 0);
    return t;
}

static inline void *join(pthread_t t)
{
    void *result;
    CHECK(pthread_join(t, &result) == 0);
    return result;
}

/* Thread body: allocates until the int that `stop` points at is non-zero. */
static inline void *churn_until(void *stop)
{
    do
        churn(2 * MIB);
    while (!LOAD(*(int *)stop));
    return NULL;
}

/* The child must exit with `code` within eight seconds; a stuck one is killed, not left behind. */
static inline void expect_exit(pid_t pid, int code)
{
    int status = 0;
    pid_t got;
    double deadline = now() + 8;
    CHECK(pid > 0);
    while ((got = waitpid(pid, &status, WNOHANG)) == 0) {
        if (now() > deadline) {
            kill(pid, SIGKILL);
            waitpid(pid, NULL, 0);
            FAIL("child process hung");
        }
        nap_us(500);
    }
    CHECK(got == pid);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != code) {
        char text[80];
        snprintf(text, sizeof text, "child wait status 0x%x, wanted exit code %d", status, code);
        FAIL(text);
    }
}

/* Writes this executable's path followed by `suffix` into out[PATH_MAX]. */
static inline char *self_path(char *out, const char *suffix)
{
    ssize_t n = readlink("/proc/self/exe", out, PATH_MAX - 64);
    CHECK(n > 0 && n < PATH_MAX - 64);
    strcpy(out + n, suffix);
    return out;
}

static inline void *must_open(const char *path, int flags)
{
    void *lib = dlopen(path, flags);
    if (!lib)
        FAIL(dlerror());
    return lib;
}

static inline void *must_find(void *lib, const char *name)
{
    void *symbol = dlsym(lib, name);
    if (!symbol)
        FAIL(name);
    return symbol;
}

/* Opens a new, already unlinked file under $TMPDIR or /tmp. */
static inline int scratch_file(void)
{
    char path[PATH_MAX];
    const char *dir = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/hazard-XXXXXX", dir && *dir ? dir : "/tmp");
    int fd = mkstemp(path);
    CHECK(fd >= 0 && unlink(path) == 0);
    return fd;
}

#endif
