#include "report/output/json.h"
#include "report/output/results/overview.h"
#include "report/output/state.h"

static json_t *number_fact_json(const struct process *process, const char *key)
{
    const char *text = process_fact(process, key);
    return text ? json_integer(strtoll(text, NULL, 10)) : json_null();
}

static void add_identity(json_t *object, const struct process *process)
{
    static const char *const facts[] = {FACT_COMMAND, FACT_EXECUTABLE,     FACT_HOST,
                                        FACT_KERNEL,  FACT_ARCHITECTURE,   FACT_ALLOCATOR,
                                        FACT_RUNTIME, FACT_PARENT_PROGRAM, FACT_UNWINDER};
    json_object_set_new(object, "file", json_text(process->path));
    json_object_set_new(object, "format", json_text(process->format));
    json_object_set_new(object, "program", json_text(process->program));
    json_object_set_new(object, "pid", process->pid ? json_integer(process->pid) : json_null());
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        json_object_set_new(object, facts[i], json_text(process_fact(process, facts[i])));
    json_object_set_new(object, "parent_pid", number_fact_json(process, FACT_PARENT_PID));
    json_object_set_new(object, "cpus", number_fact_json(process, FACT_CPUS));
    json_object_set_new(object, "interval",
                        process->interval > 0 ? json_whole(process->interval) : json_null());
}

static void add_life(json_t *object, const struct process *process)
{
    char *description = state_text(process);
    json_object_set_new(object, "state", json_string(state_key(process)));
    json_object_set_new(object, "state_text", json_text(description));
    free(description);
    if (process->ending.kind == ENDING_EXITED)
        json_object_set_new(object, "status", json_integer(process->ending.code));
    if (process->ending.kind == ENDING_SIGNALED)
        json_object_set_new(object, "signal", json_integer(process->ending.code));
    json_object_set_new(
        object, "start",
        json_text(process->start > 0 ? format_iso_time(process->start).text : NULL));
    json_object_set_new(object, "duration", json_fraction(process->duration));
    json_object_set_new(object, "cut_short", json_boolean(process->cut_short));
}

static json_t *pairs_json(const struct pairs *pairs)
{
    json_t *object = json_object();
    array_each(pair, pairs)
        json_set_text_key(object, pair->key, json_text(pair->value));
    return object;
}

static json_t *marks_json(const struct process *process)
{
    json_t *marks = json_array();
    array_each(mark, &process->marks)
        json_array_append_new(marks, json_pack("{s:o, s:o}", "name", json_text(mark->name), "time",
                                               json_fraction(mark->time)));
    return marks;
}

static json_t *left_out_json(const struct process *process)
{
    static const char *const keys[LEFT_OUT_REASONS] = {"brief", "no_room", "unreachable"};
    json_t *object = json_object();
    for (enum left_out why = 0; why < LEFT_OUT_REASONS; why++)
        json_object_set_new(object, keys[why],
                            json_pack("{s:o, s:o}", "processes",
                                      json_whole(process->left_out[why].processes), "alloc",
                                      json_whole(process->left_out[why].bytes)));
    return object;
}

static void add_estimate(json_t *object, const char *key, struct estimate estimate)
{
    char *error_key = xasprintf("%s_error", key);
    json_object_set_new(object, key, json_whole(estimate.value));
    json_object_set_new(object, error_key, json_whole(estimate_error(estimate)));
    free(error_key);
}

static json_t *heap_json(const struct process *process, const struct heap_overview *heap)
{
    json_t *object = json_object();
    if (process->has & HAS_ALLOC) {
        add_estimate(object, "alloc", heap->allocated);
        add_estimate(object, "alloc_count", heap->allocations);
    }
    if (process->has & HAS_LIVE) {
        add_estimate(object, "live", heap->live);
        add_estimate(object, "live_count", heap->live_blocks);
    }
    if (process->state != PROCESS_SNAPSHOT) {
        add_estimate(object, "peak", heap->peak);
        json_object_set_new(object, "peak_time", json_fraction(heap->peak_time));
    }
    return object;
}

static json_t *residency_json(const struct residency *residency)
{
    json_t *parts = json_object(), *estimated = json_array();
    for (enum resident_part part = 0; part < RESIDENT_PART_COUNT; part++) {
        json_object_set_new(parts, resident_part_key(part), json_whole(residency->parts[part]));
        if (resident_part_is_estimated(residency, part))
            json_array_append_new(estimated, json_string(resident_part_key(part)));
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "time", json_fraction(residency->time),
                     "total", json_whole(residency->resident), "parts", parts, "estimated",
                     estimated, "swapped", json_whole(residency->swapped), "live_not_resident",
                     json_whole(residency->untouched), "huge_pages",
                     residency->huge_pages < 0 ? json_null() : json_whole(residency->huge_pages));
}

static json_t *process_json(const struct process_overview *entry)
{
    const struct process *process = entry->process;
    json_t *object = json_object(), *heaps = json_object();
    add_identity(object, process);
    add_life(object, process);
    json_object_set_new(object, "tags", pairs_json(&process->tags));
    json_object_set_new(object, "marks", marks_json(process));
    json_object_set_new(object, "notes", pairs_json(&process->notes));
    json_object_set_new(object, "left_out", left_out_json(process));
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        if (entry->heaps[heap].used)
            json_object_set_new(heaps, heap_name(heap), heap_json(process, &entry->heaps[heap]));
    }
    json_object_set_new(object, "heaps", heaps);
    json_object_set_new(object, "resident",
                        entry->has_residency ? residency_json(&entry->residency) : json_null());
    return object;
}

json_t *overview_json(const struct overview *overview)
{
    json_t *processes = json_array();
    array_each(entry, &overview->processes)
        json_array_append_new(processes, process_json(entry));
    return json_pack("{s:o}", "processes", processes);
}
