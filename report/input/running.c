#include "report/input/running.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The writer keeps its recording mapped. Devices are not compared, since /proc and stat() number
 * those of layered filesystems differently. */
static bool maps_recording(long pid, unsigned long inode)
{
    char *path = xasprintf("/proc/%ld/maps", pid), *line = NULL;
    FILE *maps = fopen(path, "re");
    bool found = false;
    for (size_t size = 0; maps && !found && getline(&line, &size, maps) > 0;) {
        unsigned long mapped;
        found = sscanf(line, "%*s %*s %*s %*s %lu", &mapped) == 1 && mapped == inode;
    }
    if (maps)
        fclose(maps);
    free(line);
    free(path);
    return found;
}

/* The writer also holds a lock, which /proc/locks lists with the pid as we see it. */
static long lock_holder(unsigned long inode)
{
    FILE *locks = fopen("/proc/locks", "re");
    if (!locks)
        return 0;
    long holder = 0;
    for (char line[256]; holder == 0 && fgets(line, sizeof line, locks);) {
        long pid;
        unsigned long locked;
        if (sscanf(line, "%*s FLOCK %*s %*s %ld %*x:%*x:%lu", &pid, &locked) == 2 &&
            locked == inode && maps_recording(pid, inode))
            holder = pid;
    }
    fclose(locks);
    return holder;
}

long running_pid(const struct process *process)
{
    struct stat status;
    if (process->state != PROCESS_RUNNING || stat(process->path, &status) != 0)
        return 0;
    return maps_recording(process->pid, status.st_ino) ? process->pid : lock_holder(status.st_ino);
}

bool recorded_on_this_host(const struct process *process)
{
    char here[HOST_NAME_MAX + 1] = "";
    const char *host = process_fact(process, FACT_HOST);
    return host && gethostname(here, sizeof here - 1) == 0 && strcmp(host, here) == 0;
}
