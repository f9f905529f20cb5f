/* A child in which recording fails has a data file as descriptor 2, which must stay empty. */
#include "hazard.h"
#include <sys/resource.h>
#include <sys/stat.h>

int main(void)
{
    struct stat st;
    int data = scratch_file();
    churn(MIB);
    pid_t pid = fork();
    if (pid == 0) {
        CHECK(dup2(data, 2) == 2 && setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) == 0);
        churn(64 * MIB);
        exit(0);
    }
    expect_exit(pid, 0);
    CHECK(fstat(data, &st) == 0 && st.st_size == 0);
    return ok();
}
