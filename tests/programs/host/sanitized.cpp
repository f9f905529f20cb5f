// What the sanitizers watch: threads, each kind of allocation, a signal and a child.
// With an argument it also leaks, which they must still find.
#include "tests/hazards/hazard.h"

#include <sys/mman.h>

static void on_signal(int)
{
}

static NOINLINE void *make_table(void *)
{
    delete[] static_cast<char *>(opaque(new char[32 * MIB]));
    delete static_cast<long *>(opaque(new long));
    churn(16 * MIB);
    return nullptr;
}

int main(int argc, char **)
{
    CHECK(signal(SIGUSR1, on_signal) != SIG_ERR && raise(SIGUSR1) == 0);
    void *area = mmap(nullptr, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && munmap(area, MIB) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        churn(16 * MIB);
        _exit(0);
    }
    int status;
    CHECK(waitpid(pid, &status, 0) == pid && status == 0);
    join(start(make_table, nullptr));
    for (int i = 0; argc > 1 && i < 10; i++)
        opaque(malloc(MIB));
    return ok();
}
