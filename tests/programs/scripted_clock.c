/* Linked into a program, this makes its recording the same however busy the machine is.
 * The library's clock moves a little with each reading. It jumps to the end of the earliest sleep
 * once every thread, in forked children too, is waiting. So sleeps take no real time, and stalls
 * take none of the recording's. SCRIPTED_START is the first moment, in seconds since 1970. */
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#define VDSO_CLOCK __vdso_clock_gettime
#else
#define VDSO_CLOCK __kernel_clock_gettime
#endif

/* An allocator's own threads keep the real sleeps. */
#define PROGRAM_ONLY __attribute__((visibility("hidden")))

enum { SECOND_US = 1000000, READING_US = 5, TIMER_SLACK_US = 50, POLL_NS = 100000 };
enum { USUAL_START = 1700000000, MOST_SLEEPERS = 16, MOST_PROCESSES = 64 };

struct sleeper {
    atomic_long thread, due_us;
};

struct script {
    atomic_long now_us, wakings, forks, processes;
    atomic_long pids[MOST_PROCESSES];
    struct sleeper sleepers[MOST_SLEEPERS];
};

/* The library reads the clock before the constructor has run. */
static struct script unshared, *script = &unshared;

int VDSO_CLOCK(clockid_t clock, struct timespec *time)
{
    static long start;
    if (start == 0) {
        const char *given = getenv("SCRIPTED_START");
        start = given ? strtol(given, NULL, 10) : USUAL_START;
    }
    long us = clock == CLOCK_THREAD_CPUTIME_ID ? 0 : atomic_fetch_add(&script->now_us, READING_US);
    *time = (struct timespec){start + us / SECOND_US, us % SECOND_US * 1000};
    return 0;
}

static void count_fork(void)
{
    if (++script->forks == MOST_PROCESSES)
        abort();
}

static void enlist_process(void)
{
    script->pids[script->processes++] = getpid();
}

/* By a raw system call, so that the recording does not show the mapping. */
__attribute__((constructor)) static void share_script(void)
{
    long page = syscall(SYS_mmap, NULL, sizeof *script, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    script = memcpy((void *)page, &unshared, sizeof unshared);
    enlist_process();
    pthread_atfork(count_fork, NULL, enlist_process);
}

static bool is_sleeper(long thread)
{
    for (int i = 0; i < MOST_SLEEPERS; i++) {
        if (script->sleepers[i].thread == thread && script->sleepers[i].due_us != 0)
            return true;
    }
    return false;
}

static bool is_working(long thread)
{
    char path[64], stat[128] = "";
    if (thread == 0 || is_sleeper(thread))
        return false;
    snprintf(path, sizeof path, "/proc/%ld/task/%ld/stat", thread, thread);
    int file = open(path, O_RDONLY);
    if (file < 0)
        return false;
    const char *name_end = read(file, stat, sizeof stat - 1) > 0 ? strrchr(stat, ')') : NULL;
    close(file);
    return name_end && !strchr("SZX", name_end[2]);
}

/* Not by opendir(), which allocates. */
static bool has_working_thread(long pid)
{
    _Alignas(struct dirent64) char entries[8192];
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/task", pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return false;
    bool found = false;
    for (ssize_t size; !found && (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; !found && at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            found = is_working(strtol(entry->d_name, NULL, 10));
            at += entry->d_reclen;
        }
    }
    close(folder);
    return found;
}

static bool is_earliest(const struct sleeper *own)
{
    for (int i = 0; i < MOST_SLEEPERS; i++) {
        const struct sleeper *other = &script->sleepers[i];
        long due_us = other->due_us;
        if (due_us != 0 && (due_us < own->due_us || (due_us == own->due_us && other < own)))
            return false;
    }
    return true;
}

static bool is_anyone_working(void)
{
    for (long i = 0; i <= script->forks; i++) {
        if (script->pids[i] == 0 || has_working_thread(script->pids[i]))
            return true;
    }
    return false;
}

/* A look is not of one instant, and can miss a thread that another has just woken. */
static bool is_turn_of(const struct sleeper *own)
{
    long wakings = script->wakings;
    for (int look = 0; look < 2; look++) {
        if (!is_earliest(own) || is_anyone_working())
            return false;
    }
    return is_earliest(own) && wakings == script->wakings;
}

static int sleep_us(long us)
{
    struct sleeper *own = script->sleepers;
    for (long vacant = 0; !atomic_compare_exchange_strong(&own->thread, &vacant, gettid());
         vacant = 0) {
        if (++own == script->sleepers + MOST_SLEEPERS)
            abort();
    }
    own->due_us = script->now_us + us + TIMER_SLACK_US;
    while (!is_turn_of(own))
        syscall(SYS_nanosleep, &(struct timespec){0, POLL_NS}, NULL);
    if (script->now_us < own->due_us)
        script->now_us = own->due_us;
    script->wakings++;
    own->due_us = 0;
    own->thread = 0;
    return 0;
}

PROGRAM_ONLY int nanosleep(const struct timespec *duration, struct timespec *remaining)
{
    (void)remaining;
    return sleep_us(duration->tv_sec * SECOND_US + duration->tv_nsec / 1000);
}

/* Only for a relative time, as Rust's sleep gives. */
PROGRAM_ONLY int clock_nanosleep(clockid_t clock, int flags, const struct timespec *duration,
                                 struct timespec *remaining)
{
    (void)clock;
    if (flags != 0)
        abort();
    return nanosleep(duration, remaining);
}

PROGRAM_ONLY int usleep(useconds_t us)
{
    return sleep_us(us);
}

PROGRAM_ONLY unsigned sleep(unsigned seconds)
{
    return sleep_us((long)seconds * SECOND_US);
}
