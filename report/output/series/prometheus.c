#include "report/output/series/prometheus.h"

#include "report/analysis/process/signals.h"
#include "report/base/memstream.h"
#include "report/output/labels.h"
#include "report/output/series/metrics.h"
#include "report/profile/lifetime.h"

#include <math.h>

static const char *const figure_help[FIGURE_COUNT] = {
    [FIGURE_LIVE_BYTES] = "Estimated bytes that are allocated and not yet freed",
    [FIGURE_LIVE_OBJECTS] = "Estimated blocks that are allocated and not yet freed",
    [FIGURE_ALLOCATED_BYTES] = "Estimated bytes allocated since the process started",
    [FIGURE_ALLOCATED_OBJECTS] = "Estimated blocks allocated since the process started",
};

enum split { BY_SITE, BY_OWNER, BY_HEAP, SPLIT_COUNT };

/* The format wants each metric's lines together, so all processes are summed up first. */
struct target {
    const struct process *process;
    double time; /* in the process's own seconds */
    double unfreed;
    char *labels; /* written out, without the braces */
    struct metric_rows rows[SPLIT_COUNT];
};

struct targets {
    ARRAY(struct target) list;
};

static void put_label(FILE *out, const char *key, const char *value)
{
    fprintf(out, "%s=\"", key);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            fputc('\\', out);
        fputc(*value, out);
    }
    fputc('"', out);
}

static char *labels_of(const struct process *process)
{
    static const char *const reserved[] = {"heap", "function", "le", "quantile", NULL};
    struct labels labels = {0};
    labels_add_process(&labels, process, NULL, 0, reserved);
    char *text;
    size_t size;
    FILE *out = xopen_memstream(&text, &size);
    array_each(label, &labels.pairs) {
        fputs(label == labels.pairs.items ? "" : ",", out);
        put_label(out, label->key, label->value);
    }
    fclose(out);
    labels_free(&labels);
    return text;
}

static uint32_t program_index(struct map *programs, const struct process *process)
{
    char *key = xasprintf("%s\n%s", process_fact(process, FACT_HOST) ?: "", process->program);
    uint32_t index = map_intern(programs, key, strlen(key), NULL);
    free(key);
    return index;
}

/* Returns, for each of the view's processes, when its program last started on its host. */
static double *latest_starts(const struct view *view)
{
    const struct process *processes = view->profile->processes.items;
    double *of_program = xcalloc(view->processes.count, sizeof *of_program);
    double *of_process = xcalloc(view->processes.count, sizeof *of_process);
    struct map programs = {0};
    array_each(index, &view->processes) {
        double *latest = &of_program[program_index(&programs, &processes[*index])];
        *latest = fmax(*latest, processes[*index].start);
    }
    for (size_t i = 0; i < view->processes.count; i++)
        of_process[i] = of_program[program_index(&programs, &processes[view->processes.items[i]])];
    map_free(&programs);
    free(of_program);
    return of_process;
}

/* Moves a process's chosen sites over from the last scrape, so that those of others are dropped. */
static struct map *keep_chosen_sites(struct prometheus *now, struct prometheus *before,
                                     const char *labels)
{
    uint32_t old = map_find(&before->processes, labels, strlen(labels));
    for (enum split split = 0; split < BY_HEAP; split++) {
        array_push(&now->chosen_sites, (struct map){0});
        if (old != MAP_ABSENT) {
            *array_last(&now->chosen_sites) = before->chosen_sites.items[BY_HEAP * old + split];
            before->chosen_sites.items[BY_HEAP * old + split] = (struct map){0};
        }
    }
    return array_last(&now->chosen_sites) - BY_OWNER;
}

static void measure(struct target *target, const struct view *view, uint32_t process, size_t sites,
                    struct map *chosen)
{
    for (enum split split = 0; split < BY_HEAP; split++) {
        struct metrics metrics;
        metrics_start(&metrics, view, process);
        metrics.by_owner = split == BY_OWNER;
        metrics_advance(&metrics, view->at);
        for (enum heap heap = 0; split == BY_SITE && heap < HEAP_COUNT; heap++) {
            if (metrics.heaps[heap].name)
                array_push(&target->rows[BY_HEAP].rows, metrics.heaps[heap]);
        }
        target->rows[split] = metrics_choose_sites(&metrics, sites, &chosen[split]);
        metrics_free(&metrics);
    }
    target->time = view->at - view_process_offset(view, process);
    target->unfreed = view_unfreed(view, process);
}

static struct targets find_targets(struct prometheus *prometheus, const struct view *view)
{
    struct prometheus before = *prometheus;
    *prometheus = (struct prometheus){.sites = before.sites};
    struct targets targets = {0};
    double *latest = latest_starts(view);
    for (size_t i = 0; i < view->processes.count; i++) {
        const struct process *process = selected_process(view, i);
        /* A process that has been replaced keeps no series, or they would pile up. */
        if (process->state == PROCESS_SNAPSHOT
                ? !view_counts_process(view, view->processes.items[i])
                : process->state == PROCESS_ENDED && latest[i] > process->start + process->duration)
            continue;
        struct target target = {.process = process, .labels = labels_of(process)};
        /* A series that is there twice, from files that name no process, would fail the scrape. */
        bool added;
        map_intern(&prometheus->processes, target.labels, strlen(target.labels), &added);
        if (!added) {
            free(target.labels);
            continue;
        }
        measure(&target, view, view->processes.items[i], prometheus->sites,
                keep_chosen_sites(prometheus, &before, target.labels));
        array_push(&targets.list, target);
    }
    free(latest);
    prometheus_free(&before);
    return targets;
}

static void put_heading(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP heapprof_%s %s\n# TYPE heapprof_%s %s\n", name, help, name, type);
}

static void put_figure(FILE *out, const struct targets *targets, enum figure_id figure,
                       enum split split)
{
    static const char *const PREFIXES[] = {"site_", "owner_", ""};
    static const char *const KEYS[] = {"function", "owner", "heap"};
    bool counter = figure == FIGURE_ALLOCATED_BYTES || figure == FIGURE_ALLOCATED_OBJECTS;
    char *name = xasprintf("%s%s%s", PREFIXES[split], figure_key(figure), counter ? "_total" : "");
    char *help = xasprintf("%s, by %s.", figure_help[figure], KEYS[split]);
    put_heading(out, name, counter ? "counter" : "gauge", help);
    array_each(target, &targets->list) {
        array_each(row, &target->rows[split].rows) {
            /* The rest shrinks when a site leaves it, which would read as a counter's restart. */
            if (!process_has_figure(target->process, figure) ||
                (counter && strcmp(row->name, OTHER_SITES) == 0))
                continue;
            char *label = label_value(row->name);
            fprintf(out, "heapprof_%s{%s,", name, target->labels);
            put_label(out, split == BY_HEAP ? "heap" : "function", label);
            fprintf(out, "} %.0f\n", row_figure(row, figure));
            free(label);
        }
    }
    free(help);
    free(name);
}

static void put_signal(FILE *out, const struct targets *targets, enum signal_id id)
{
    const struct signal_kind *kind = signal_kind(id);
    bool has_heading = false;
    array_each(target, &targets->list) {
        double value = signal_at(target->process, id, target->time);
        if (!isfinite(value))
            continue;
        if (!has_heading)
            put_heading(out, kind->key, "gauge", kind->help);
        has_heading = true;
        fprintf(out, "heapprof_%s{%s} %.15g\n", kind->key, target->labels, value);
    }
}

void prometheus_write(struct prometheus *prometheus, FILE *out, const struct view *view)
{
    struct targets targets = find_targets(prometheus, view);
    put_heading(out, "process_running", "gauge",
                "1 while the process runs, and 0 once it has ended.");
    array_each(target, &targets.list) {
        fprintf(out, "heapprof_process_running{%s} %d\n", target->labels,
                target->process->state == PROCESS_RUNNING);
    }
    put_heading(out, "unfreed_bytes", "gauge",
                "Estimated bytes that a process had not freed when it ended.");
    array_each(target, &targets.list) {
        if (target->process->state == PROCESS_ENDED)
            fprintf(out, "heapprof_unfreed_bytes{%s} %.0f\n", target->labels, target->unfreed);
    }
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        for (enum split split = SPLIT_COUNT; split-- > 0;)
            put_figure(out, &targets, figure, split);
    }
    for (enum signal_id id = 0; id < SIGNAL_COUNT; id++)
        put_signal(out, &targets, id);

    array_each(target, &targets.list) {
        free(target->labels);
        for (enum split split = 0; split < SPLIT_COUNT; split++)
            array_free(&target->rows[split].rows);
    }
    array_free(&targets.list);
}

void prometheus_free(struct prometheus *prometheus)
{
    array_each(chosen, &prometheus->chosen_sites)
        map_free(chosen);
    array_free(&prometheus->chosen_sites);
    map_free(&prometheus->processes);
}
