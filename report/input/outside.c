#include "report/input/outside.h"

#include "format/memory_files.h"
#include "format/outside.h"
#include "report/base/terminal.h"
#include "report/input/capture.h"
#include "report/input/running.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum { SOURCE_LIMIT = 64 << 10 };

/* After some work, it rests so many times as long. */
static const double ROUND_REST = 50, ROLLUP_REST = 100;

/* In seconds. A reading that is younger stands for the present. */
static const double FRESH = 0.2;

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

static bool read_if_written(const char *path, struct identity *identity)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_written = read_identity(file, identity) && writer_is_alive(file);
    close(file);
    return is_written;
}

static long writer_of(const char *path, const struct identity *identity)
{
    return running_pid(
        &(struct process){.path = path, .pid = identity->pid, .state = PROCESS_RUNNING});
}

/* The latest: a name is used again once its recording is deleted. */
static struct observer *observer_of(const struct observers *observers, const char *path)
{
    for (size_t i = observers->all.count; i-- > 0;) {
        if (strcmp(observers->all.items[i].path, path) == 0)
            return &observers->all.items[i];
    }
    return NULL;
}

struct observer *observers_follow(struct observers *observers, const char *path)
{
    struct observer *known = observer_of(observers, path), observer = {0};
    if (known && known->pid)
        return known;
    if (!read_if_written(path, &observer.identity) ||
        !(observer.pid = writer_of(path, &observer.identity)))
        return NULL;
    observer.path = xstrdup(path);
    observer.start =
        monotonic_seconds() - wall_seconds() + (double)observer.identity.start_us / 1e6;
    readings_begin(&observer.readings, observer.identity.start_us);
    array_push(&observers->all, observer);
    return array_last(&observers->all);
}

static void add_rollup(struct observer *observer, size_t peers, struct vitals_walk *walk,
                       struct vitals *vitals)
{
    double work = processor_seconds();
    if (monotonic_seconds() >= observer->rollup_due) {
        vitals_read_rollup(walk, &observer->rollup);
        work = processor_seconds() - work;
        observer->rollup_work += work;
        observer->rollup_due = monotonic_seconds() + ROLLUP_REST * work * (double)peers;
    }
    for (enum vital vital = 0; vital < VITAL_COUNT; vital++) {
        if (vitals_has(&observer->rollup, vital))
            vitals_set(vitals, vital,
                       MIN(observer->rollup.value[vital], vitals->value[VITAL_RESIDENT]));
    }
}

static long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    long result = syscall(number, a, b, c, d, e, f);
    return result < 0 ? -errno : result;
}

/* Returns false if it has no memory: the process, or only that thread of it, has ended. */
static bool take_reading(struct observer *observer, size_t peers)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%ld", observer->pid);
    struct vitals_walk walk = {.process = folder, .thread = folder, .read = read_text};
    observer->last_look = monotonic_seconds();
    struct vitals vitals = {.time_us = fmax(0, observer->last_look - observer->start) * 1e6};
    vitals_read(&walk, ALL_SOURCES, &vitals);
    if (!vitals_has(&vitals, VITAL_RESIDENT))
        return false;
    struct stack_surveys stacks = {0};
    add_rollup(observer, peers, &walk, &vitals);
    memory_files_count(&(struct memory_files){.call = system_call}, &walk, UINT64_MAX, &vitals);
    survey_from_outside(observer->pid, &observer->identity, &vitals, &stacks);
    /* Afterwards, since by now the id may be that of another program. */
    struct identity now;
    bool is_same =
        read_if_written(observer->path, &now) && now.start_us == observer->identity.start_us;
    if (is_same)
        readings_add(&observer->readings, &vitals, &stacks);
    if (readings_thin(&observer->readings, READINGS_LIMIT))
        observer->saved = 0;
    array_free(&stacks);
    return is_same;
}

static void look(struct observer *observer, size_t peers)
{
    struct identity now;
    if (!observer->pid || take_reading(observer, peers))
        return;
    bool lives =
        read_if_written(observer->path, &now) && now.start_us == observer->identity.start_us;
    observer->pid = lives ? writer_of(observer->path, &now) ?: observer->pid : 0;
}

void observers_look(struct observers *observers, const struct input_files *files)
{
    if (monotonic_seconds() < observers->rest_until)
        return;
    double work = processor_seconds();
    for (size_t i = 0; files && i < files->files.count; i++)
        observers_follow(observers, files->files.items[i].path);
    work = processor_seconds() - work;
    /* The rollups have a rest of their own, so that a large process still gets its other readings.
     */
    array_each(observer, &observers->all) {
        work -= processor_seconds() - observer->rollup_work;
        look(observer, observers->all.count);
        work += processor_seconds() - observer->rollup_work;
    }
    observers->rest_until = monotonic_seconds() + ROUND_REST * work;
}

void observers_complete(struct observers *observers, struct process *process)
{
    struct observer *observer = process->state == PROCESS_RUNNING
                                    ? observers_follow(observers, process->path)
                                    : observer_of(observers, process->path);
    if (!observer)
        return;
    if (process->state != PROCESS_RUNNING || monotonic_seconds() > observer->last_look + FRESH)
        look(observer, observers->all.count);
    process_add_readings(process, observer->readings.items, observer->readings.count);
}

static void observer_free(struct observer *observer)
{
    free(observer->path);
    array_free(&observer->readings);
}

void observers_forget_ended(struct observers *observers, double seconds)
{
    size_t kept = 0;
    array_each(observer, &observers->all) {
        if (observer->pid || monotonic_seconds() < observer->last_look + seconds)
            observers->all.items[kept++] = *observer;
        else
            observer_free(observer);
    }
    observers->all.count = kept;
}

void observers_free(struct observers *observers)
{
    array_each(observer, &observers->all)
        observer_free(observer);
    array_free(&observers->all);
}
