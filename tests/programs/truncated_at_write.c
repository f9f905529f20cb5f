/* Empties its own recording after the library has checked the file, just before write number
 * argv[1]. Needs the library of failing_sys.c. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static char recording[PATH_MAX];
static volatile int writes_left;

void before_system_call(long number);

void before_system_call(long number)
{
    if (number == SYS_pwrite64 && writes_left > 0 && --writes_left == 0 && truncate(recording, 0))
        _exit(3);
}

static void churn(void)
{
    for (int i = 0; i < 20000; i++) {
        void *volatile block = malloc(1 + i % 4000);
        free(block);
    }
}

int main(int count, char **arguments)
{
    enum { UNGUARDED_START_US = 100 * 1000 };
    snprintf(recording, sizeof recording, "%s/truncated_at_write.%d.heapprof",
             getenv("HEAPPROF_OUT"), getpid());
    usleep(UNGUARDED_START_US);
    churn();
    writes_left = count > 1 ? atoi(arguments[1]) : 1;
    while (writes_left > 0)
        churn();
    churn();
    return 0;
}
