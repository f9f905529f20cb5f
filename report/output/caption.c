#include "report/output/caption.h"

#include "report/base/text.h"
#include "report/profile/chunks.h"
#include "report/profile/cleanup.h"
#include "report/profile/lifetime.h"
#include "report/profile/temporary.h"

char *view_subject(const struct view *view)
{
    size_t count = view->processes.count;
    if (count == 0)
        return xstrdup("nothing");
    const struct process *first = selected_process(view, 0);
    if (count == 1 && *first->program && first->pid)
        return xasprintf("%s (pid %ld%s)", first->program, first->pid,
                         first->state == PROCESS_RUNNING ? ", running" : "");
    if (count == 1)
        return xstrdup(file_name_of(first->path));
    bool one_program = *first->program, all_processes = true;
    for (size_t i = 0; i < count; i++) {
        one_program &= strcmp(selected_process(view, i)->program, first->program) == 0;
        all_processes &= selected_process(view, i)->state != PROCESS_SNAPSHOT;
    }
    return xasprintf("%s %s%s%s", format_count(count).text, all_processes ? "processes" : "inputs",
                     one_program ? " of " : "", one_program ? first->program : "");
}

char *estimate_text(struct estimate estimate, enum unit unit)
{
    double error = estimate_error(estimate);
    return xasprintf("%s%s%s", format_figure(estimate.value, unit).text, error > 0 ? " " : "",
                     error > 0 ? format_error(estimate.value, error, unit).text : "");
}

static char *time_phrase(const struct view *view)
{
    struct formatted at = format_duration(view->at), duration = format_duration(view->duration);
    bool is_sum = metric_is_cumulative(view->metric);
    if (view->duration == 0)
        return xstrdup("");
    if (view->metric == METRIC_PEAK)
        return xasprintf(", %s into %s", at.text, duration.text);
    if (!is_sum && view->before_teardown)
        return view->sums_ended
                   ? xstrdup(", adding up each before its clean-up")
                   : xasprintf(" before the clean-up, at %s of %s", at.text, duration.text);
    if (!is_sum && view->sums_ended)
        return xstrdup(", adding up what each had not freed when it ended");
    if (view->at < view->duration)
        return xasprintf(" %s %s of %s", is_sum ? "in the first" : "at", at.text, duration.text);
    return xasprintf(" %s %s", is_sum ? "in" : "after", duration.text);
}

char *view_headline(const struct view *view, struct estimate total)
{
    char *figure = estimate_text(total, view_unit(view)), *time = time_phrase(view);
    bool one_heap = (view->heaps & (view->heaps - 1)) == 0;
    char *headline = one_heap ? xasprintf("%s %s%s (%s heap)", figure, view_measure(view), time,
                                          heap_name(__builtin_ctz(view->heaps)))
                              : xasprintf("%s %s%s", figure, view_measure(view), time);
    free(figure);
    free(time);
    return headline;
}

static char *chunks_caveat(const struct view *view)
{
    struct view chunks;
    if (!view_open_chunks(&chunks, view))
        return NULL;
    struct estimate *estimates = view_estimates(&chunks);
    double sum = 0;
    for (size_t i = 0; i < chunks.paths.count; i++)
        sum += estimates[i].value;
    char *text = sum > 0
                     ? xasprintf("Pools count by their blocks, and not by the %s of chunks that "
                                 "those are carved from. --heap malloc,mmap shows the chunks.",
                                 format_figure(sum, view_unit(view)).text)
                     : NULL;
    free(estimates);
    view_close(&chunks);
    return text;
}

char *total_caveat(const struct view *view, struct estimate total)
{
    const double worth_telling = 0.01;
    if (view->metric == METRIC_TEMPORARY && heap_without_temporaries(view) != HEAP_COUNT)
        return xasprintf("That leaves out the %s heap, on which temporary blocks cannot be told.",
                         heap_name(heap_without_temporaries(view)));
    double unfreed = view->any_runs && view->metric == METRIC_LIVE ? view_unfreed(view, NONE) : 0;
    if (unfreed > 0)
        return xasprintf("Processes that have ended had not freed %s, which is not counted. --tag "
                         "state=ended shows it.",
                         format_bytes(unfreed).text);
    if (view->metric != METRIC_PEAK && !metric_is_cumulative(view->metric) &&
        view_follows_cleanup(view, NONE))
        return xstrdup(AFTER_CLEANUP);
    if (view->peak_excess <= worth_telling * total.value)
        return chunks_caveat(view);
    return xasprintf(
        "The highest of many sampled figures reads high: the true peak may be as low "
        "as %s. The errors allow for that.",
        format_bytes(total.value > view->peak_excess ? total.value - view->peak_excess : 0).text);
}
