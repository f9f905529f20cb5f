/* pthread_atfork handlers allocate. One set is registered before any library constructor and
 * one in main, so they run on both sides of a preloaded library's own. fork must complete. */
#include "hazard.h"

static int prepared, in_parent, in_child;

static void prepare(void)
{
    churn(8 * MIB), prepared++;
}
static void parent(void)
{
    churn(8 * MIB), in_parent++;
}
static void child(void)
{
    churn(8 * MIB), in_child++;
}

static void register_early(int argc, char **argv, char **envp)
{
    (void)argc, (void)argv, (void)envp;
    CHECK(pthread_atfork(prepare, parent, child) == 0);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const preinit)(int, char **, char **) = register_early;

int main(void)
{
    static int stop;
    churn(16 * MIB);
    CHECK(pthread_atfork(prepare, parent, child) == 0);
    pthread_t t = start(churn_until, &stop);
    for (int i = 1; i <= 10; i++) {
        pid_t pid = fork();
        if (pid == 0) {
            CHECK(in_child == 2);
            churn(8 * MIB);
            _exit(0);
        }
        CHECK(prepared == 2 * i && in_parent == 2 * i);
        expect_exit(pid, 0);
    }
    STORE(stop, 1);
    join(t);
    return ok();
}
