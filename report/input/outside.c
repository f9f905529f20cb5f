#include "report/input/outside.h"

#include "report/base/file.h"
#include "report/input/running.h"

#include <limits.h>
#include <stdio.h>

enum { SOURCE_LIMIT = 64 << 10, STALE_MICROSECONDS = 2000000 };

static const char *read_text(const char *path)
{
    static __thread char text[SOURCE_LIMIT];
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return *text ? text : NULL;
}

bool vitals_from_outside(const struct process *process, struct vitals *vitals)
{
    long pid = running_pid(process);
    if (pid == 0)
        return false;
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%ld", pid);
    struct vitals_walk walk = {.process = folder, .thread = folder, .read = read_text};
    *vitals = (struct vitals){.time_us = process->duration * 1e6};
    vitals_read(&walk, ALL_SOURCES, vitals);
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
