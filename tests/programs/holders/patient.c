/* Waits in the calls that a stop disturbs, and says if any of them notices. It has memory that a
 * careless reader would make resident. Its first output is the id of a child that shares the heap.
 * With an argument, one more thread is stuck in a large write. SIGUSR1 makes it report and exit. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HEAP = 32 << 20, UNTOUCHED = 1 << 30, MESSAGE = 1 << 20 };

char *heap;
static volatile long sent, received;

static void *complain(const char *call, long result)
{
    dprintf(STDOUT_FILENO, "%s returned %ld: %s\n", call, result, strerror(errno));
    return NULL;
}

static void *in_epoll(void *unused)
{
    (void)unused;
    return complain("epoll_wait", epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1));
}

static void *in_recv(void *unused)
{
    int pair[2];
    (void)unused;
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){3600, 0},
               sizeof(struct timeval));
    return complain("recv", recv(pair[0], &(char){0}, 1, 0));
}

static void *in_sleep(void *unused)
{
    (void)unused;
    return complain("sleep", sleep(3600));
}

static void *in_write(void *unused)
{
    int ends[2];
    (void)unused;
    return complain("write", pipe(ends) == 0 ? write(ends[1], heap, MESSAGE) : 0);
}

static void count_signal(int number)
{
    (void)number;
    received++;
}

/* Each signal is delivered before raise() returns. */
static void *signalling(void *unused)
{
    for (;; usleep(100)) {
        sent++;
        raise(SIGUSR2);
        if (sent != received)
            return complain("raise", sent - received);
    }
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    heap = memset(malloc(HEAP), 1, HEAP);
    for (int i = 0; i < 2; i++)
        *(char *)mmap(NULL, UNTOUCHED, PROT_READ | PROT_WRITE,
                      MAP_ANONYMOUS | MAP_NORESERVE | (i ? MAP_SHARED : MAP_PRIVATE), -1, 0) = 1;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGUSR2);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGUSR2, count_signal);
    void *(*const waits[])(void *) = {in_epoll, in_recv, in_sleep, signalling, in_write};
    for (int i = 0; i < (argc > 1 ? 5 : 4); i++)
        pthread_create(&(pthread_t){0}, NULL, waits[i], NULL);
    dprintf(STDOUT_FILENO, "%d ready\n", child);
    int number = sigwaitinfo(&all, NULL);
    if (number != SIGUSR1)
        complain("sigwaitinfo", number);
    if (waitpid(-1, NULL, WNOHANG | __WALL) != 0)
        complain("waitpid", 1);
    return 0;
}
