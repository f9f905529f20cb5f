#include "report/input/oom_kills.h"

#include "report/base/file.h"
#include "report/base/terminal.h"
#include "report/input/input.h"
#include "report/input/running.h"

#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { SOURCE_LIMIT = 64 << 10 };

static bool ran_since_boot(const struct process *process)
{
    struct timespec uptime;
    return recorded_on_this_host(process) && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 &&
           process->start > wall_seconds() - (double)uptime.tv_sec - 1;
}

/* Returns false if either count is missing, or the cgroup is a new one of the same name. */
static bool count_since(const struct process *process, enum vital_source source, enum vital vital,
                        uint32_t *count)
{
    const struct vitals *before = NULL;
    array_each(reading, &process->vitals)
        before = vitals_has(reading, vital) ? reading : before;
    char path[PATH_MAX];
    struct contents contents;
    if (!before ||
        !vitals_source_path(source, "", process_fact(process, FACT_CGROUP) ?: "", path,
                            sizeof path) ||
        !read_whole_file(path, SOURCE_LIMIT, &contents, &(struct error){0}))
        return false;
    struct vitals now = {0};
    vitals_parse(source, contents.bytes, &now);
    free(contents.bytes);
    *count = (uint32_t)(now.value[vital] - before->value[vital]);
    return vitals_has(&now, vital) && now.value[vital] >= before->value[vital];
}

static bool may_be_a_kill(struct ending ending)
{
    return ending.kind == ENDING_NONE || (ending.kind == ENDING_SIGNALED && ending.code == SIGKILL);
}

struct oom_kills oom_kills_of(const struct process *process, sealed_word kept)
{
    struct ending ending = process->ending;
    if (process->state != PROCESS_ENDED || !may_be_a_kill(ending))
        return (struct oom_kills){0};
    uint64_t value;
    if (unseal(kept, &value))
        return (struct oom_kills){value % 2 ? OOM_KILLS_IN_CGROUP : OOM_KILLS_ON_HOST,
                                  (uint32_t)(value / 2), true};
    uint32_t on_host, in_cgroup;
    if (!ran_since_boot(process) ||
        !count_since(process, SOURCE_VMSTAT, VITAL_HOST_OOM_KILLS, &on_host))
        return (struct oom_kills){0};
    /* A service that was restarted has a new cgroup, which has counted nothing. */
    if (count_since(process, SOURCE_CGROUP_EVENTS, VITAL_CGROUP_OOM_KILLS, &in_cgroup) &&
        (in_cgroup > 0 || ending.kind == ENDING_SIGNALED))
        return (struct oom_kills){OOM_KILLS_IN_CGROUP, in_cgroup, false};
    return (struct oom_kills){OOM_KILLS_ON_HOST, on_host, false};
}

void oom_kills_keep(const char *path)
{
    int file = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return;
    struct file_header header;
    struct ending ending;
    struct profile profile = {0};
    if (pread(file, &header, sizeof header, 0) == sizeof header && header.tally_offset &&
        unseal_ending(header.ending, &ending) && may_be_a_kill(ending) &&
        read_input_file(&profile, path, &(struct error){0})) {
        struct oom_kills kills = profile.processes.items[0].oom_kills;
        sealed_word word = seal(2ULL * kills.count + (kills.where == OOM_KILLS_IN_CGROUP));
        off_t place = (off_t)(header.tally_offset + offsetof(struct family_tally, oom_kills));
        if (kills.where != OOM_KILLS_UNKNOWN && pwrite(file, &word, sizeof word, place) < 0)
            print_warning("the count of OOM kills could not be added to a recording", NULL);
    }
    profile_free(&profile);
    close(file);
}
