/* Counts its open files, as a test for leaked descriptors does: alone, in a child, and for over a
 * second while another thread allocates. It also has every descriptor that its limit allows. */
#include "hazard.h"
#include <dirent.h>
#include <sys/resource.h>

static int open_files(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder != NULL);
    for (struct dirent *entry; (entry = readdir(folder));)
        count += atoi(entry->d_name) > STDERR_FILENO && atoi(entry->d_name) != dirfd(folder);
    closedir(folder);
    return count;
}

static int stop;

static void *keep_counting(void *unused)
{
    for (double until = now() + 1.2; now() < until;)
        CHECK(open_files() == 0);
    STORE(stop, 1);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        char self[PATH_MAX];
        closefrom(3);
        execl(self_path(self, ""), argv[0], "clean", (char *)NULL);
        FAIL("exec");
    }
    churn(64 * MIB);
    CHECK(open_files() == 0);
    pid_t pid = fork();
    if (pid == 0) {
        churn(64 * MIB);
        _exit(open_files());
    }
    expect_exit(pid, 0);

    pthread_t counter = start(keep_counting, NULL);
    churn_until(&stop);
    join(counter);

    enum { LIMIT = 300 };
    int last = -1;
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    for (int file, expected = 3; (file = open("/dev/null", O_RDONLY)) >= 0; last = file)
        CHECK(file == expected++);
    CHECK(last == LIMIT - 1);
    return ok();
}
