/* Between long bursts of allocation it reads past the end of a file of its own. Its own handler
 * must get that, and without one it must die of it, or of a SIGBUS that is sent. */
#include "hazard.h"
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/resource.h>

static sigjmp_buf way_out;
static volatile char *past_end;

static void on_bus_error(int signo, siginfo_t *details, void *context)
{
    CHECK(signo == SIGBUS && context && details->si_addr == past_end);
    siglongjmp(way_out, 1);
}

static void burst(void)
{
    for (double until = now() + 0.15; now() < until;)
        free(opaque(malloc(MIB)));
}

int main(void)
{
    past_end = mmap(NULL, 4096, PROT_READ, MAP_SHARED, scratch_file(), 0);
    CHECK(past_end != MAP_FAILED && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    for (int is_sent = 0, status; is_sent < 2; is_sent++) {
        pid_t pid = fork();
        if (pid == 0) {
            burst();
            _exit(is_sent ? raise(SIGBUS) : *past_end);
        }
        CHECK(waitpid(pid, &status, 0) == pid && WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
    }

    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    burst();
    CHECK(sigaction(SIGBUS, &action, &action) == 0 && action.sa_handler == SIG_DFL);
    burst();
    if (!sigsetjmp(way_out, 1))
        FAIL(*past_end ? "no fault" : "no fault, and a zero");
    CHECK(sigaction(SIGBUS, NULL, &action) == 0 && action.sa_sigaction == on_bus_error);
    return ok();
}
