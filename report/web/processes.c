#include "report/web/processes.h"

#include "report/analysis/process/signals.h"
#include "report/base/text.h"
#include "report/input/input.h"
#include "report/output/json.h"
#include "report/output/state.h"
#include "report/profile/lifetime.h"
#include "report/web/packer.h"
#include "report/web/resident.h"

#include <math.h>

/* For each signal. Many processes share the larger allowance. */
enum { MOST_POINTS = 480, FEWEST_POINTS = 60 };

json_t *signal_kinds_json(void)
{
    json_t *list = json_array();
    for (enum signal_id id = 0; id < SIGNAL_COUNT; id++) {
        const struct signal_kind *kind = signal_kind(id);
        json_array_append_new(list, json_pack("{s:s, s:s, s:s, s:s, s:s}", "key", kind->key,
                                              "label", kind->label, "group", kind->group, "help",
                                              kind->help, "unit", signal_unit_name(kind->unit)));
    }
    return list;
}

/* A level keeps its highest reading and a rate its mean. */
static struct signal_point merged(struct signal_point earlier, struct signal_point later)
{
    if (later.since == later.time)
        return later.value >= earlier.value ? later : earlier;
    double first = earlier.time - earlier.since, second = later.time - later.since;
    double mean = (earlier.value * first + later.value * second) / (first + second);
    return (struct signal_point){earlier.since, later.time, mean};
}

static void append_point(json_t *list, struct signal_point point, double offset)
{
    double value = point.value >= 1000 ? round(point.value) : round(point.value * 1e6) / 1e6;
    json_array_append_new(list, json_fraction(round((offset + point.since) * 1e4) / 1e4));
    json_array_append_new(list, json_fraction(round((offset + point.time) * 1e4) / 1e4));
    json_array_append_new(list, json_fraction(value));
}

static double cell_of(double time, double cell, double duration)
{
    double age = duration - time, recent_cell = (double)RECENT_SECONDS / RECENT_STEPS;
    return age < RECENT_SECONDS && recent_cell < cell ? -1 - floor(age / recent_cell)
                                                      : floor(time / cell);
}

/* Merges the points of each cell of time. A gap that crosses no cell's edge is too short to see. */
static json_t *points_json(const struct signal_series *series, double offset, double cell,
                           double duration)
{
    json_t *list = json_array();
    struct signal_point open = series->points.items[0];
    bool after_gap = false;
    for (size_t i = 1; i < series->points.count; i++) {
        struct signal_point point = series->points.items[i];
        if (isnan(point.value)) {
            after_gap = true;
            continue;
        }
        if (cell_of(point.time, cell, duration) == cell_of(open.time, cell, duration)) {
            open = merged(open, point);
        } else {
            append_point(list, open, offset);
            if (after_gap)
                append_point(list, (struct signal_point){open.time, open.time, NAN}, offset);
            open = point;
        }
        after_gap = false;
    }
    append_point(list, open, offset);
    return list;
}

static json_t *signals_json(const struct process *process, double offset, double cell)
{
    json_t *signals = json_object();
    for (enum signal_id id = 0; id < SIGNAL_COUNT; id++) {
        struct signal_series series = signal_series(process, id);
        if (series.points.count > 0)
            json_object_set_new(signals, signal_kind(id)->key,
                                points_json(&series, offset, cell, process->duration));
        signal_series_free(&series);
    }
    return signals;
}

static void add_fact(json_t *facts, const char *label, const char *value)
{
    if (value && *value)
        json_array_append_new(facts,
                              json_pack("[o, o]", json_printable(label), json_printable(value)));
}

static json_t *facts_json(const struct process *process)
{
    static const struct pair labels[] = {{FACT_COMMAND, "Command"},
                                         {FACT_RUNTIME, "Runtime"},
                                         {FACT_HOST, "Host"},
                                         {FACT_KERNEL, "Kernel"},
                                         {FACT_ARCHITECTURE, "Architecture"},
                                         {FACT_CPUS, "Processors"},
                                         {FACT_ALLOCATOR, "Allocator"}};
    json_t *facts = json_array();
    add_fact(facts, "Input", file_name_of(process->path));
    add_fact(facts, "Format", process->format);
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        add_fact(facts, labels[i].value, process_fact(process, labels[i].key));
    char *sampling =
        xasprintf("a sample in every %s or less, on average", format_bytes(process->interval).text);
    if (process->interval > 0)
        add_fact(facts, "Sampling", process->interval > 1 ? sampling : "none: every block counts");
    free(sampling);
    array_each(tag, &process->tags) {
        char *text = xasprintf("%s=%s", tag->key, tag->value);
        if (strcmp(tag->key, FACT_HOST) != 0 || tag->value != process_fact(process, FACT_HOST))
            add_fact(facts, "Tag", text);
        free(text);
    }
    array_each(note, &process->notes)
        add_fact(facts, "Note", note->value);
    return facts;
}

/* The launcher's name for it, such as "rank 3"; or NULL. */
static char *assigned_role(const struct process *process)
{
    static const char *const roles[] = {"rank", "executor", "pod"};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (process_tag(process, roles[i]))
            return xasprintf("%s %s", roles[i], process_tag(process, roles[i]));
    }
    return NULL;
}

static const char *host_of(const struct process *process)
{
    return process_tag(process, FACT_HOST) ?: process_fact(process, FACT_HOST) ?: "";
}

/* "rank 3, pid 81 on node-b". An input that says none of that goes by its file's name. */
static char *identity_of(const struct process *process)
{
    if (process->pid == 0)
        return xstrdup(file_name_of(process->path));
    const char *host = host_of(process);
    char *role = assigned_role(process);
    char *identity = xasprintf("%s%spid %ld%s%s", role ?: "", role ? ", " : "", process->pid,
                               *host ? " on " : "", host);
    free(role);
    return identity;
}

/* A process that others were forked from. Both are interned. */
struct master {
    const char *host, *pid;
};

static bool is_worker(const struct process *process)
{
    return process_master(process) != process_fact(process, FACT_PID);
}

static struct master master_of(const struct process *process)
{
    return (struct master){process_fact(process, FACT_HOST), process_master(process)};
}

static char *role_of(const struct process *process, const struct map *masters)
{
    const char *parent = process_fact(process, FACT_PARENT_PROGRAM);
    struct master master = master_of(process);
    char *role = assigned_role(process);
    if (role || process_tag(process, "role"))
        return role ?: xstrdup(process_tag(process, "role"));
    if (is_worker(process))
        return xasprintf("worker of %s", master.pid ?: "?");
    if (map_find(masters, &master, sizeof master) != MAP_ABSENT)
        return xstrdup("master");
    return parent ? xasprintf("child of %s", parent) : xstrdup("");
}

static json_t *tags_json(const struct process *process)
{
    json_t *list = json_array();
    array_each(tag, &process->tags)
        json_array_append_new(
            list, json_pack("[o, o]", json_printable(tag->key), json_printable(tag->value)));
    return list;
}

json_t *process_ids(const struct profile *profile)
{
    json_t *ids = json_array();
    struct map taken = {0};
    array_each(process, &profile->processes) {
        char *id =
            process->state == PROCESS_SNAPSHOT
                ? xstrdup(file_name_of(process->path))
                : xasprintf("%s:%ld:%.0f", host_of(process), process->pid, process->start * 1e6);
        bool is_free;
        map_intern(&taken, id, strlen(id), &is_free);
        json_array_append_new(ids, json_printable(is_free ? id : process->path));
        free(id);
    }
    map_free(&taken);
    return ids;
}

/* Adds the ways in which a warning names a process. */
static void add_subjects(struct map *subjects, const struct process *process)
{
    char *who = xasprintf("%s (pid %ld)", process->program, process->pid);
    const char *texts[] = {process->path, process->program, who};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        map_intern(subjects, texts[i], strlen(texts[i]), NULL);
    free(who);
}

size_t *warning_subjects(const struct profile *profile)
{
    struct map subjects = {0};
    array_each(process, &profile->processes)
        add_subjects(&subjects, process);
    size_t *sizes = xcalloc(profile->warnings.count, sizeof *sizes);
    for (size_t i = 0; i < profile->warnings.count; i++) {
        const char *message = profile->warnings.items[i].message;
        /* A file that gave no process is part of none. */
        if (profile->warnings.items[i].hint &&
            strcmp(profile->warnings.items[i].hint, FILE_LEFT_OUT) == 0)
            sizes[i] = strlen(message);
        for (size_t size = 1; message[size - 1]; size++) {
            if (strchr(": ", message[size]) && map_find(&subjects, message, size) != MAP_ABSENT)
                sizes[i] = size;
        }
    }
    map_free(&subjects);
    return sizes;
}

void keep_own_warnings(struct profile *excerpt, const struct profile *whole, const size_t *subjects)
{
    struct map own = {0};
    add_subjects(&own, excerpt->processes.items);
    for (size_t i = 0; i < whole->warnings.count; i++) {
        const struct warning *warning = &whole->warnings.items[i];
        if (subjects[i] == 0 || map_find(&own, warning->message, subjects[i]) != MAP_ABSENT)
            array_push(&excerpt->warnings, *warning);
    }
    map_free(&own);
}

static const char *tone_of(const struct process *process)
{
    const char *key = state_key(process);
    if (strcmp(key, "running") == 0)
        return "calm";
    return strcmp(key, "killed") == 0 || strcmp(key, "abrupt") == 0 ? "alarm" : "";
}

static double highest_resident(const struct process *process)
{
    double highest = signal_over(process, SIGNAL_RESIDENT, -INFINITY, INFINITY);
    array_each(reading, &process->vitals) {
        if (vitals_has(reading, VITAL_RESIDENT_PEAK))
            highest = fmax(highest, reading->value[VITAL_RESIDENT_PEAK]);
    }
    return highest;
}

static void name_process(json_t *object, const struct process *process)
{
    const char *file = file_name_of(process->path);
    const char *program = *process->program ? process->program : file;
    char *identity = identity_of(process), *status = state_text(process);
    json_object_set_new(object, "file", json_printable(file));
    json_object_set_new(object, "program", json_printable(program));
    json_object_set_new(object, "identity", json_printable(identity));
    json_object_set_new(object, "host", json_printable(host_of(process)));
    json_object_set_new(object, "status", json_printable(status));
    json_object_set_new(object, "tone", json_string(tone_of(process)));
    free(status);
    free(identity);
}

json_t *processes_json(const struct view *view, const struct outline *outline, json_t *ids)
{
    double points = fmax(FEWEST_POINTS, MOST_POINTS / fmax(1, (double)view->processes.count / 4));
    struct map masters = {0};
    array_each(index, &view->processes) {
        struct master master = master_of(view_process(view, *index));
        if (is_worker(view_process(view, *index)))
            map_intern(&masters, &master, sizeof master, NULL);
    }
    json_t *list = json_array();
    array_each(index, &view->processes) {
        const struct process *process = view_process(view, *index);
        const struct level *level = &outline->levels[*index];
        double offset = view_process_offset(view, *index);
        char *role = role_of(process, &masters);
        json_t *object =
            json_pack("{s:O, s:o, s:o, s:o, s:b, s:b, s:o}", "id", json_array_get(ids, *index),
                      "role", json_printable(role), "start", json_seconds(process->start), "offset",
                      json_seconds(offset), "running", process->state == PROCESS_RUNNING, "counted",
                      view_counts_process(view, *index), "tags", tags_json(process));
        free(role);
        json_object_set_new(object, "duration", json_seconds(process->duration));
        name_process(object, process);
        json_object_set_new(object, "live", json_whole(process->has & HAS_LIVE ? level->live : 0));
        json_object_set_new(object, "peak", json_whole(process->has & HAS_LIVE ? level->peak : 0));
        json_object_set_new(object, "allocated",
                            json_whole(process->has & HAS_ALLOC ? level->allocated : 0));
        json_object_set_new(object, "resident", json_whole(highest_resident(process)));
        json_object_set_new(object, "facts", facts_json(process));
        json_t *signals = signals_json(process, offset, process->duration / points);
        add_resident_parts(signals, view->profile, process, offset, process->duration / points);
        json_object_set_new(object, "signals", signals);
        json_array_append_new(list, object);
    }
    map_free(&masters);
    return list;
}
