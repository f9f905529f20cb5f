#include "report/input/outside.h"

#include "report/base/file.h"
#include "report/input/running.h"

#include <limits.h>
#include <stdio.h>

enum { SOURCE_LIMIT = 4 << 20, STALE_MICROSECONDS = 2000000 };

/* Returns "" for a file that cannot be read. The caller frees it. */
static char *text_of(const char *path)
{
    struct contents contents;
    struct error ignored;
    return read_whole_file(path, SOURCE_LIMIT, &contents, &ignored) ? contents.bytes : xstrdup("");
}

static bool read_source(unsigned source, const char *path, struct vitals *vitals)
{
    char *text = text_of(path);
    bool found = *text;
    if (found)
        vitals_parse(source, text, vitals);
    free(text);
    return found;
}

bool vitals_from_outside(const struct process *process, struct vitals *vitals)
{
    long pid = running_pid(process);
    if (pid == 0)
        return false;
    char folder[32], path[PATH_MAX];
    snprintf(folder, sizeof folder, "/proc/%ld", pid);
    snprintf(path, sizeof path, "%s/cgroup", folder);
    char *cgroups = text_of(path);
    unsigned limit_steps = vitals_steps_to_limit(cgroups, path, sizeof path, read_source);

    *vitals = (struct vitals){.time_us = process->duration * 1e6};
    for (enum vital_source source = 0; source < VITAL_SOURCE_COUNT; source++) {
        bool more = vitals_source_path(source, folder, cgroups, path, sizeof path);
        bool of_limit = source == SOURCE_CGROUP_LIMIT || source == SOURCE_CGROUP_USAGE;
        for (unsigned steps = of_limit ? limit_steps : 0; more && steps > 0; steps--)
            more = vitals_source_parent(path);
        while (more && !read_source(source, path, vitals))
            more = vitals_source_parent(path);
    }
    free(cgroups);
    return vitals->present != 0;
}

void freshen_vitals(struct process *process, struct vitals *previous)
{
    uint64_t own_us = process->vitals.count > 0 ? array_last(&process->vitals)->time_us : 0;
    bool fresh = process->vitals.count > 0 && own_us + STALE_MICROSECONDS > process->duration * 1e6;
    struct vitals now;
    if (fresh || !vitals_from_outside(process, &now))
        return;
    if (previous->time_us > own_us && previous->time_us < now.time_us)
        array_push(&process->vitals, *previous);
    array_push(&process->vitals, now);
    *previous = now;
}
