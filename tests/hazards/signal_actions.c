/* Handlers and their flags read back as they were set, and each signal that another thread queues
 * to a busy allocator arrives once, with its value, on the stack that was asked for. */
#include "hazard.h"

enum {
    SIGNALS = 3000,
    KNOWN_FLAGS = SA_SIGINFO | SA_RESTART | SA_NODEFER | SA_RESETHAND | SA_ONSTACK
};

static char side_stack[256 * KIB];
static int received, stop;

static void plain(int signo)
{
    (void)signo;
}

static void detailed(int signo, siginfo_t *details, void *context)
{
    char here;
    CHECK(signo == SIGRTMIN && context && details->si_code == SI_QUEUE);
    CHECK(details->si_value.sival_int == LOAD(received) && details->si_pid == getpid());
    CHECK((uintptr_t)&here - (uintptr_t)side_stack < sizeof side_stack);
    BUMP(received);
}

static void expect_action(int signo, void *handler, unsigned flags)
{
    struct sigaction found;
    CHECK(sigaction(signo, NULL, &found) == 0);
    CHECK((void *)found.sa_handler == handler && (found.sa_flags & KNOWN_FLAGS) == flags);
}

static void *send_signals(void *target)
{
    for (int i = 0; i < SIGNALS; i++) {
        CHECK(pthread_sigqueue(*(pthread_t *)target, SIGRTMIN, (union sigval){.sival_int = i}) ==
              0);
        while (LOAD(received) <= i)
            nap_us(1);
    }
    STORE(stop, 1);
    return NULL;
}

int main(void)
{
    CHECK(signal(SIGUSR1, plain) == SIG_DFL);
    expect_action(SIGUSR1, plain, SA_RESTART);
    CHECK(sysv_signal(SIGUSR1, plain) == plain && raise(SIGUSR1) == 0);
    expect_action(SIGUSR1, SIG_DFL, SA_RESETHAND | SA_NODEFER);
    sighandler_t (*set_old_way)(int, sighandler_t) = must_find(RTLD_DEFAULT, "sigset");
    CHECK(signal(SIGUSR2, plain) == SIG_DFL && set_old_way(SIGUSR2, SIG_HOLD) == plain);
    CHECK(signal(SIGKILL, plain) == SIG_ERR && signal(4096, plain) == SIG_ERR);

    struct sigaction action = {.sa_sigaction = detailed, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    CHECK(sigaltstack(&(stack_t){.ss_sp = side_stack, .ss_size = sizeof side_stack}, NULL) == 0);
    CHECK(sigaction(SIGRTMIN, &action, &action) == 0 && action.sa_handler == SIG_DFL);
    expect_action(SIGRTMIN, detailed, SA_SIGINFO | SA_ONSTACK);

    pthread_t self = pthread_self(), sender = start(send_signals, &self);
    churn_until(&stop);
    join(sender);
    CHECK(received == SIGNALS);
    return ok();
}
