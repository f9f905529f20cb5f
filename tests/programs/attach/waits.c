/* Waits in the way that its argument names, until it is sent a signal or its input is written to or
 * its output is read, and checks that nothing else disturbed it. Says "ready" on stderr. */
#include "tests/hazards/hazard.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>

enum { NAP_MS = 300, WAIT_MS = 600 * 1000, MARK = 4242 };

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

static sigset_t block_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

static void in_nanosleep(void)
{
    block_signal();
    for (sigset_t pending; sigpending(&pending) == 0 && !sigismember(&pending, SIGUSR1);) {
        double start = now();
        CHECK(nanosleep(&(struct timespec){0, NAP_MS * 1000000L}, NULL) == 0);
        CHECK(now() - start >= NAP_MS / 1000.0);
    }
}

static sem_t semaphore;

static void post(int number)
{
    (void)number;
    sem_post(&semaphore);
}

/* As a condition and pthread_join do, it waits right beside the code of libc's own locks. */
static void in_semaphore(void)
{
    sem_init(&semaphore, 0, 0);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = post, .sa_flags = SA_RESTART}, NULL);
    CHECK(sem_wait(&semaphore) == 0);
    errno = MARK;
}

static void epoll_for(int time_out)
{
    int set = epoll_create1(0);
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, 0, &(struct epoll_event){.events = EPOLLIN}) == 0);
    CHECK(epoll_wait(set, &(struct epoll_event){0}, 1, time_out) == 1);
}

static void in_epoll(void)
{
    epoll_for(-1);
}

static void in_epoll_time_out(void)
{
    epoll_for(WAIT_MS);
}

static void in_read(void)
{
    CHECK(read(0, &(char){0}, 1) == 1);
}

static void in_poll(void)
{
    CHECK(poll(&(struct pollfd){0, POLLIN, 0}, 1, WAIT_MS) == 1);
}

static void in_recv(void)
{
    struct timeval limit = {600, 0};
    CHECK(setsockopt(0, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    CHECK(recv(0, &(char){0}, 1, 0) == 1);
}

static void in_write(void)
{
    static uint32_t numbers[1 << 20];
    for (int i = 0; i < COUNT(numbers); i++)
        numbers[i] = i;
    CHECK(write(1, numbers, sizeof numbers) == sizeof numbers);
}

static void in_sigwaitinfo(void)
{
    sigset_t set = block_signal();
    CHECK(sigwaitinfo(&set, NULL) == SIGUSR1);
}

static void in_sigsuspend(void)
{
    sigset_t set = block_signal();
    sigemptyset(&set);
    CHECK(sigsuspend(&set) == -1 && errno == EINTR && signals == 1);
    sigprocmask(SIG_BLOCK, NULL, &set);
    CHECK(sigismember(&set, SIGUSR1) && !sigismember(&set, SIGUSR2));
    errno = MARK;
}

/* With values in the vector and x87 registers, the flags and the red zone. */
static void in_registers(void)
{
#ifdef __x86_64__
    static const uint64_t pattern[4] = {0x1111, 0x2222, 0x3333, 0x4444};
    uint64_t first[4], last[4], red_zone, flags;
    long double real = 1.25L;
    __asm__ volatile(
        "vmovdqu %[pattern], %%ymm0; vmovdqu %[pattern], %%ymm15\n"
        "movq $77, -128(%%rsp); std; stc\n"
        "1: mov %[signals], %%ecx; jecxz 1b\n"
        "mov -128(%%rsp), %[red_zone]; lea -128(%%rsp), %%rsp\n"
        "pushfq; pop %[flags]; lea 128(%%rsp), %%rsp; cld\n"
        "vmovdqu %%ymm0, %[first]; vmovdqu %%ymm15, %[last]"
        : [first] "=m"(first), [last] "=m"(last), [red_zone] "=&r"(red_zone), [flags] "=&r"(flags),
          "+t"(real)
        : [pattern] "m"(pattern), [signals] "m"(signals)
        : "rcx", "xmm0", "xmm15", "cc");
    CHECK(memcmp(first, pattern, sizeof pattern) == 0 && memcmp(last, pattern, sizeof last) == 0);
    CHECK(red_zone == 77 && (flags & 0x401) == 0x401 && real == 1.25L);
#endif
}

static void in_malloc(void)
{
    while (!signals)
        churn(64 * KIB);
}

static void in_handler(int number)
{
    (void)number;
    in_read();
}

static void in_signal_handler(void)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR2);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*wait)(void);
    } ways[] = {{"nanosleep", in_nanosleep},
                {"semaphore", in_semaphore},
                {"epoll-time-out", in_epoll_time_out},
                {"epoll", in_epoll},
                {"read", in_read},
                {"poll", in_poll},
                {"recv", in_recv},
                {"write", in_write},
                {"sigwaitinfo", in_sigwaitinfo},
                {"sigsuspend", in_sigsuspend},
                {"registers", in_registers},
                {"malloc", in_malloc},
                {"handler", in_signal_handler}};
    struct sigaction action = {.sa_handler = count_signal}, found;
    sigaction(SIGUSR1, &action, NULL);
    CHECK(count == 2 && !dlopen("no-such-library.so", RTLD_NOW));
    fputs("ready\n", stderr);
    errno = MARK;
    for (int i = 0; i < COUNT(ways); i++) {
        if (strcmp(arguments[1], ways[i].name) == 0)
            ways[i].wait();
    }
    CHECK(errno == MARK);
    CHECK(strstr(dlerror() ?: "", "no-such-library"));
    CHECK(sigaction(SIGUSR1, NULL, &found) == 0 && found.sa_handler == count_signal);
    CHECK(!(found.sa_flags & SA_SIGINFO));
    fputs("ok\n", stderr);
    return 0;
}
