/* One process in full, for people. */
#include "report/output/results/overview.h"

#include "report/base/text.h"
#include "report/input/recording.h"
#include "report/output/prose.h"
#include "report/output/state.h"
#include "report/profile/cleanup.h"

#include <math.h>

enum { LABEL_WIDTH = 12, MARKS_SHOWN = 20, BAR_WIDTH = 20 };

static void print_label(FILE *out, const char *label)
{
    fprintf(out, "  %s%-*s%s", style(out, STYLE_DIM), LABEL_WIDTH, label, style(out, STYLE_PLAIN));
}

/* Prints nothing for a missing value. */
static void print_field(FILE *out, const char *label, const char *value)
{
    if (!value || !value[0])
        return;
    print_label(out, label);
    print_text(out, value);
    fputc('\n', out);
}

static void print_made_field(FILE *out, const char *label, char *value)
{
    print_field(out, label, value);
    free(value);
}

static void print_identity(FILE *out, const struct process *process)
{
    if (strcmp(process->format, "heapprof") != 0)
        print_field(out, "format", process->format);
    if (process->pid > 0)
        print_made_field(out, "program", xasprintf("%s (pid %ld)", process->program, process->pid));
    else
        print_field(out, "program", process->program);
    print_field(out, "command", process_fact(process, FACT_COMMAND));
    print_field(out, "executable", process_fact(process, FACT_EXECUTABLE));
    const char *parent = process_fact(process, FACT_PARENT_PID);
    const char *parent_program = process_fact(process, FACT_PARENT_PROGRAM);
    if (parent)
        print_made_field(out, "parent",
                         xasprintf("%s (pid %s)", parent_program ? parent_program : "?", parent));
}

static void print_life(FILE *out, const struct process *process)
{
    print_made_field(out, "state", state_text(process));
    if (process->start > 0)
        print_field(out, "started", format_iso_time(process->start).text);
    if (process->duration <= 0)
        return;
    bool is_abrupt = process->state == PROCESS_ENDED && process->ending.kind == ENDING_NONE;
    print_made_field(out, process->state == PROCESS_SNAPSHOT ? "taken after" : "duration",
                     xasprintf("%s%s%s", is_abrupt ? "at least " : "",
                               format_duration(process->duration).text,
                               process->cut_short ? " (the file is cut short)" : ""));
}

static void print_setting(FILE *out, const struct process *process)
{
    print_field(out, "host", process_fact(process, FACT_HOST));
    const char *kernel = process_fact(process, FACT_KERNEL);
    const char *architecture = process_fact(process, FACT_ARCHITECTURE);
    const char *cpus = process_fact(process, FACT_CPUS);
    if (kernel && architecture && cpus)
        print_made_field(out, "kernel", xasprintf("%s, %s, %s CPUs", kernel, architecture, cpus));
    else
        print_field(out, "kernel", kernel);
    print_field(out, "allocator", process_fact(process, FACT_ALLOCATOR));
    print_field(out, "unwinder", process_fact(process, FACT_UNWINDER));
    print_field(out, "runtime", process_fact(process, FACT_RUNTIME));
    const char *interval = process_fact(process, FACT_INTERVAL);
    bool is_auto = interval && strcmp(interval, "0") == 0;
    if (process->interval == 1 && !is_auto)
        print_field(out, "sampling", "every block");
    else if (process->interval > 0)
        print_made_field(out, "sampling",
                         xasprintf("%severy %s on average", is_auto ? "auto, in the end " : "",
                                   format_bytes(process->interval).text));
}

static void print_annotations(FILE *out, const struct process *process)
{
    const char *label = "tags", *host = process_fact(process, FACT_HOST);
    array_each(tag, &process->tags) {
        if (tag->value == host && strcmp(tag->key, "host") == 0)
            continue;
        print_made_field(out, label, xasprintf("%s=%s", tag->key, tag->value));
        label = "";
    }
    for (size_t i = 0; i < process->marks.count && i < MARKS_SHOWN; i++) {
        const struct mark *mark = &process->marks.items[i];
        print_made_field(out, i == 0 ? "marks" : "",
                         xasprintf("%s at %s", mark->name, format_duration(mark->time).text));
    }
    if (process->marks.count > MARKS_SHOWN)
        print_made_field(
            out, "", xasprintf("%zu more; --json lists all", process->marks.count - MARKS_SHOWN));
    array_each(note, &process->notes)
        print_field(out, "note", note->value);
    for (enum left_out why = 0; why < LEFT_OUT_REASONS; why++) {
        if (process->left_out[why].processes > 0)
            print_made_field(out, "left out", left_out_text(process, why));
    }
}

static void print_figure(FILE *out, const char *label, struct estimate estimate)
{
    print_label(out, label);
    fprintf(out, "%10s", format_bytes(estimate.value).text);
    if (estimate.variance > 0)
        fprintf(out, " %s",
                format_error(estimate.value, estimate_error(estimate), UNIT_BYTES).text);
}

static void print_blocks(FILE *out, struct estimate blocks)
{
    if (blocks.value >= 0.5)
        fprintf(out, ", in %s%s block%s", blocks.variance > 0 ? "about " : "",
                format_count(blocks.value).text, round(blocks.value) == 1 ? "" : "s");
    fputc('\n', out);
}

static void print_heap(FILE *out, const struct process_overview *entry, enum heap heap)
{
    const struct process *process = entry->process;
    const struct heap_overview *totals = &entry->heaps[heap];
    if (process->unitless) {
        struct estimate total = process->has & HAS_ALLOC ? totals->allocated : totals->live;
        print_field(out, "total", format_count(total.value).text);
        return;
    }
    fprintf(out, "\n%s%s heap%s", style(out, STYLE_BOLD), heap_name(heap), style(out, STYLE_PLAIN));
    if (entry->time < process->duration)
        fprintf(out, " at %s", format_duration(entry->time).text);
    fputc('\n', out);
    if (process->has & HAS_ALLOC) {
        print_figure(out, "allocated", totals->allocated);
        print_blocks(out, totals->allocations);
    }
    if (process->has & HAS_LIVE) {
        print_figure(out, "live", totals->live);
        print_blocks(out, totals->live_blocks);
    }
    if (process->state != PROCESS_SNAPSHOT) {
        print_figure(out, "peak", totals->peak);
        fprintf(out, ", at %s\n", format_duration(totals->peak_time).text);
    }
}

static void print_part(FILE *out, const struct residency *residency, enum resident_part part)
{
    double bytes = residency->parts[part];
    if (bytes == 0 && (part == RESIDENT_RUNTIME_HEAP || part == RESIDENT_BLOCK_OVERHEAD ||
                       part == RESIDENT_LAZILY_FREED))
        return;
    fprintf(out, "  %-28s %10s %6s", resident_part_label(part), format_bytes(bytes).text,
            format_percent(bytes, residency->resident).text);
    int bar = bytes > 0 ? (int)lround(BAR_WIDTH * bytes / residency->resident) : 0;
    if (bar > 0)
        fprintf(out, "  %.*s", bar, "####################");
    if (resident_part_is_estimated(residency, part))
        fputs("  (estimated)", out);
    fputc('\n', out);
}

/* By less than both, the live heap here and in the table above do not look different. */
static const double NOTICEABLE_SHARE = 0.005, NOTICEABLE = 64 << 10;

static void print_residency(FILE *out, const struct residency *residency)
{
    fprintf(out, "\n%sresident memory (RSS)%s: %s at %s\n", style(out, STYLE_BOLD),
            style(out, STYLE_PLAIN), format_bytes(residency->resident).text,
            format_duration(residency->time).text);
    for (enum resident_part part = 0; part < RESIDENT_PART_COUNT; part++)
        print_part(out, residency, part);
    if (fabs(residency->later_growth) > NOTICEABLE_SHARE * residency->live &&
        fabs(residency->later_growth) > NOTICEABLE)
        fprintf(out, "  That is the last reading. The live heap changed by %s after it.\n",
                format_change(residency->later_growth, UNIT_BYTES).text);
    if (residency->huge_pages > 0)
        fprintf(
            out,
            "  %s of all this is in huge pages, each resident in full once a byte is written.\n",
            format_bytes(residency->huge_pages).text);
    if (residency->swapped > 0)
        fprintf(out, "  Another %s is swapped out.\n", format_bytes(residency->swapped).text);
    if (residency->untouched > NOTICEABLE_SHARE * residency->live &&
        residency->untouched > NOTICEABLE)
        fprintf(out, "  Of the %s that was live, about %s is not resident: %s.\n",
                format_bytes(residency->live).text, format_bytes(residency->untouched).text,
                residency->swapped > 0 ? "swapped out, never written or given back"
                                       : "it was never written, or was given back");
}

void print_process_details(FILE *out, const struct process_overview *entry)
{
    print_styled(out, STYLE_BOLD, entry->process->path);
    fputc('\n', out);
    print_identity(out, entry->process);
    print_life(out, entry->process);
    print_setting(out, entry->process);
    print_annotations(out, entry->process);
    bool any = false;
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        if (entry->heaps[heap].used)
            print_heap(out, entry, heap);
        any |= entry->heaps[heap].used;
    }
    if (!any)
        fputs("\nNo allocations were sampled.\n", out);
    if (entry->has_residency)
        print_residency(out, &entry->residency);
    if (entry->follows_cleanup)
        fputs("\n" AFTER_CLEANUP "\n", out);
}
