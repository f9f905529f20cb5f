/* Many processes, a line each. */
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/input/recording.h"
#include "report/output/results/overview.h"
#include "report/output/state.h"

#include <math.h>

struct line {
    const struct process *process;
    double allocated, live, peak, resident; /* NAN if unknown */
};

static struct line line_of(const struct process_overview *entry)
{
    unsigned has = entry->process->has;
    struct line line = {entry->process, has & HAS_ALLOC ? 0 : NAN, has & HAS_LIVE ? 0 : NAN,
                        has & HAS_LIVE ? entry->level.peak : NAN,
                        entry->has_residency ? entry->residency.resident : NAN};
    /* The other heaps are carved out of mappings, so those count only if there is no other. */
    bool has_others = false;
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++)
        has_others |= heap != HEAP_MMAP && entry->heaps[heap].used;
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        if (heap != HEAP_MMAP || !has_others) {
            line.allocated += entry->heaps[heap].allocated.value;
            line.live += entry->heaps[heap].live.value;
        }
    }
    return line;
}

static int compare_lines(const void *a, const void *b)
{
    const struct line *left = a, *right = b;
    double difference = fmax(right->peak, 0) - fmax(left->peak, 0);
    if (difference == 0)
        difference = fmax(right->allocated, 0) - fmax(left->allocated, 0);
    return difference != 0 ? (difference > 0 ? 1 : -1)
                           : strcmp(left->process->path, right->process->path);
}

static void print_sizes(FILE *out, const struct line *line, enum unit unit)
{
    const double sizes[] = {line->allocated, line->live, line->peak, line->resident};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        fprintf(out, "%10s ", isnan(sizes[i]) ? "-" : format_figure(sizes[i], unit).text);
}

static void print_line(FILE *out, const struct line *line, enum unit unit)
{
    const struct process *process = line->process;
    print_sizes(out, line, unit);
    fprintf(out, "%12s  ", format_duration(process->duration).text);
    print_text(out, file_name_of(process->path));
    char *state = state_text(process);
    fprintf(out, ": %s", state);
    free(state);
    const char *parent = process_fact(process, FACT_PARENT_PID);
    if (parent) {
        fputs(", parent ", out);
        print_text(out, parent);
    }
    fputc('\n', out);
}

void print_process_table(FILE *out, const struct overview *overview, size_t limit)
{
    ARRAY(struct line) lines = {0};
    struct line sum = {.peak = overview->peak, .resident = NAN}; /* processes share pages */
    double unfreed = 0;
    enum unit unit = UNIT_BYTES;
    array_each(entry, &overview->processes) {
        struct line line = line_of(entry);
        array_push(&lines, line);
        bool is_dump = entry->process->state == PROCESS_SNAPSHOT;
        sum.allocated += entry->is_counted || !is_dump ? line.allocated : 0;
        sum.live += entry->is_counted ? line.live : 0;
        unfreed += entry->is_counted || is_dump ? 0 : line.live;
        unit = entry->process->unitless ? UNIT_COUNT : unit;
    }
    array_sort(&lines, compare_lines);
    fprintf(out, "%s%10s %10s %10s %10s %12s  %s%s\n", style(out, STYLE_BOLD), "allocated", "live",
            "peak", "resident", "duration", "recording", style(out, STYLE_PLAIN));
    for (size_t i = 0; i < lines.count && i < limit; i++)
        print_line(out, &lines.items[i], unit);
    if (lines.count > limit)
        fprintf(out, "%58s%zu smaller ones; --all shows every one\n", "", lines.count - limit);
    print_sizes(out, &sum, unit);
    fprintf(out, "%12s  in all %zu\n", "", lines.count);
    if (unfreed > 0)
        fprintf(out, "%21s %36snot freed by those that have ended\n", format_bytes(unfreed).text,
                "");
    array_each(entry, &overview->processes) {
        for (enum left_out why = 0; why < LEFT_OUT_REASONS; why++) {
            if (entry->process->left_out[why].processes == 0)
                continue;
            char *text = left_out_text(entry->process, why);
            fprintf(out, "Left out, of pid %ld: %s.\n", entry->process->pid, text);
            free(text);
        }
    }
    array_free(&lines);
}
