#include "report/output/export/stacks.h"

#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/output/caption.h"
#include "report/output/file.h"
#include "report/output/json.h"
#include "report/profile/named_stacks.h"

static void free_labels(char **labels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(labels[i]);
    free(labels);
}

void write_folded(FILE *out, const struct view *view)
{
    PROGRESS(writing_to(out));
    char **labels = xcalloc(view->names.count, sizeof *labels);
    for (size_t i = 0; i < view->names.count; i++) {
        labels[i] = text_printable(view->names.items[i].label);
        for (char *at = labels[i]; (at = strchr(at, ';'));)
            *at = ':';
    }
    struct named_stacks named = named_stacks_of(view, labels);
    array_each(stack, &named.stacks) {
        for (uint32_t i = 0; i < stack->depth; i++) {
            fputs(labels[stack->names[i]], out);
            fputc(i + 1 < stack->depth ? ';' : ' ', out);
        }
        fprintf(out, "%.0f\n", stack->value);
    }
    named_stacks_free(&named);
    free_labels(labels, view->names.count);
}

static char *encoded(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
    if (!text)
        out_of_memory();
    return text;
}

static char *speedscope_frame(const struct view *view, const struct name *name)
{
    json_t *frame = json_pack("{s:o}", "name", json_text(name->label));
    if (name->function != NONE) {
        const struct function *function = &view->profile->functions.items[name->function];
        json_set_place(frame, function->file, function->line);
        if (function->line && function->column)
            json_object_set_new(frame, "col", json_integer(function->column));
    }
    return encoded(frame);
}

/* Streamed: as a tree of JSON values, a million stacks would take gigabytes. */
static void write_samples(FILE *out, const struct named_stacks *named)
{
    double total = 0;
    fputs("\"samples\":[", out);
    array_each(stack, &named->stacks) {
        fputs(stack == named->stacks.items ? "\n[" : ",\n[", out);
        for (uint32_t i = 0; i < stack->depth; i++)
            fprintf(out, "%s%u", i ? "," : "", stack->names[i]);
        fputc(']', out);
    }
    fputs("],\n\"weights\":[", out);
    array_each(stack, &named->stacks) {
        fprintf(out, "%s%.0f", stack == named->stacks.items ? "" : ",", stack->value);
        total += stack->value;
    }
    fprintf(out, "],\n\"startValue\":0,\"endValue\":%.0f", total);
}

static size_t drop_negative(struct named_stacks *named)
{
    size_t count = named->stacks.count;
    named->stacks.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (named->stacks.items[i].value > 0)
            named->stacks.items[named->stacks.count++] = named->stacks.items[i];
    }
    return count - named->stacks.count;
}

size_t write_speedscope(FILE *out, const struct view *view)
{
    PROGRESS(writing_to(out));
    char *subject = view_subject(view);
    char *name = encoded(json_text(subject));
    fprintf(out,
            "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
            "\"exporter\":\"" OUTPUT_SIGNATURE " " HEAPPROF_VERSION "\",\n"
            "\"name\":%s,\n\"shared\":{\"frames\":[",
            name);
    char **frames = xcalloc(view->names.count, sizeof *frames);
    for (size_t i = 0; i < view->names.count; i++) {
        frames[i] = speedscope_frame(view, &view->names.items[i]);
        fprintf(out, "%s\n%s", i ? "," : "", frames[i]);
    }
    fprintf(out, "]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":\"%s\",\"unit\":\"%s\",\n",
            metric_name(view->metric), view_unit(view) == UNIT_BYTES ? "bytes" : "none");
    struct named_stacks named = named_stacks_of(view, frames);
    size_t left_out = drop_negative(&named);
    write_samples(out, &named);
    fputs("}]}\n", out);

    named_stacks_free(&named);
    free_labels(frames, view->names.count);
    free(name);
    free(subject);
    return left_out;
}
