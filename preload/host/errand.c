#include "preload/host/errand.h"

#include "preload/base/sys.h"
#include "preload/host/thread.h"

#include <linux/close_range.h>
#include <sched.h>
#include <signal.h>
#include <sys/single_threaded.h>
#include <unistd.h>

/* Those of pthread_create, which every sandbox and emulator knows. */
enum {
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                   CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
};

struct errand {
    errand_work *work;
    void *argument;
    long result;
    bool is_done;
    int thread; /* the kernel clears it when the thread has ended */
};

static bool cannot_unshare; /* before Linux 5.9 */

/* A folder has two, and one for each inside it. An emulator adds threads of its own. */
static nlink_t links_when_alone = 3;

static void carry_out(struct errand *errand)
{
    /* stderr stays, for a complaint. */
    if (SYS(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) != 0) {
        STORE_RELAXED(cannot_unshare, true);
        return;
    }
    this_thread.on_errand = true;
    errand->result = errand->work(errand->argument);
    errand->is_done = true;
    this_thread.on_errand = false;
}

/* The new thread runs below this frame, so the wait must not touch the stack. */
static NOINLINE void start_and_await(struct errand *errand)
{
#ifdef __x86_64__
    register void *thread_pointer __asm__("r8") = __builtin_thread_pointer();
    register void *entry __asm__("r9") = carry_out;
    __asm__ volatile(
        "   mov %[clone], %%eax; mov %[flags], %%edi; lea -256(%%rsp), %%rsi; and $-16, %%rsi\n"
        "   lea %c[thread](%%rbx), %%rdx; mov %%rdx, %%r10; syscall\n"
        "   test %%rax, %%rax; js 2f; jnz 1f\n"
        "   xor %%ebp, %%ebp; mov %%rbx, %%rdi; call *%%r9\n"
        "   mov %[exit], %%eax; xor %%edi, %%edi; syscall\n"
        "1: lea %c[thread](%%rbx), %%rdi; mov (%%rdi), %%edx; test %%edx, %%edx; jz 2f\n"
        "   mov %[futex], %%eax; mov %[wait], %%esi; xor %%r10d, %%r10d; syscall; jmp 1b\n"
        "2:"
        :
        : "b"(errand), "r"(thread_pointer), "r"(entry), [flags] "i"(THREAD_FLAGS),
          [thread] "i"(offsetof(struct errand, thread)), [clone] "i"(SYS_clone),
          [exit] "i"(SYS_exit), [futex] "i"(SYS_futex), [wait] "i"(FUTEX_WAIT)
        : "rax", "rcx", "rdx", "rsi", "rdi", "r10", "r11", "cc", "memory");
#else
    __asm__ volatile("   mov x8, %[clone]; mov x0, %[flags]; sub x1, sp, #256\n"
                     "   mov x2, %[thread]; mrs x3, tpidr_el0; mov x4, %[thread]; svc 0\n"
                     "   cmp x0, #0; b.lt 2f; b.gt 1f\n"
                     "   mov x29, xzr; mov x0, %[errand]; blr %[entry]\n"
                     "   mov x8, %[exit]; mov x0, xzr; svc 0\n"
                     "1: ldar w2, [%[thread]]; cbz w2, 2f\n"
                     "   mov x8, %[futex]; mov x0, %[thread]; mov x1, %[wait]; mov x3, xzr; svc 0\n"
                     "   b 1b\n"
                     "2:"
                     :
                     : [errand] "r"(errand), [entry] "r"(carry_out), [thread] "r"(&errand->thread),
                       [flags] "r"((long)THREAD_FLAGS), [clone] "i"(SYS_clone),
                       [exit] "i"(SYS_exit), [futex] "i"(SYS_futex), [wait] "i"(FUTEX_WAIT)
                     : "x0", "x1", "x2", "x3", "x4", "x8", "cc", "memory");
#endif
}

static bool can_start_thread(void)
{
#ifdef __SANITIZE_THREAD__
    return false; /* it would not know the thread */
#endif
    return !LOAD_RELAXED(cannot_unshare) && !sys_is_forbidden(SYS_clone) &&
           !sys_is_forbidden(SYS_exit) && !sys_is_forbidden(SYS_futex) &&
           !sys_is_forbidden(SYS_close_range) && !valgrind_is_running();
}

static bool run_on_own_thread(struct errand *errand)
{
    uint64_t mask;
    if (!can_start_thread() || !sys_mask_signals(SIG_SETMASK, UINT64_MAX, &mask))
        return false;
    start_and_await(errand);
    sys_mask_signals(SIG_SETMASK, mask, NULL);
    return errand->is_done;
}

static nlink_t task_links(void)
{
    struct stat threads;
    return sys_stat("/proc/self/task", &threads) ? threads.st_nlink : 0;
}

void errands_forked(void)
{
    if (!__libc_single_threaded)
        links_when_alone = task_links() ?: links_when_alone;
}

/* libc's flag stays false after the threads have ended, and in a forked child. */
bool host_may_have_other_threads(void)
{
    return !__libc_single_threaded && task_links() != links_when_alone;
}

long run_errand(errand_work *work, void *argument)
{
    struct errand errand = {.work = work, .argument = argument};
    if (this_thread.on_errand)
        return work(argument);
    if (host_may_have_other_threads())
        return run_on_own_thread(&errand) ? errand.result : work(argument);
    long result = work(argument);
    return result == -EMFILE && run_on_own_thread(&errand) ? errand.result : result;
}

struct excerpt {
    const char *path;
    char *text;
    size_t size;
};

static long read_start(void *argument)
{
    const struct excerpt *excerpt = argument;
    int file = sys_open(excerpt->path, O_RDONLY | O_NONBLOCK, 0);
    if (file < 0)
        return file;
    long size = SYS(SYS_pread64, file, excerpt->text, excerpt->size - 1, 0);
    sys_close(file);
    return size;
}

void read_excerpt(const char *path, char *text, size_t size)
{
    long got = run_errand(read_start, &(struct excerpt){path, text, size});
    text[GREATER(got, 0)] = '\0';
}

bool errand_has_own_thread(void)
{
    return this_thread.on_errand;
}
