#include "format/javascript.h"
#include "report/analysis/findings/inquiry.h"
#include "report/base/text.h"
#include "report/output/caption.h"
#include "report/output/prose.h"
#include "report/output/results/analysis_text.h"
#include "report/profile/owner.h"

#include <math.h>

static void print_trend(FILE *out, const struct leak *leak)
{
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t highest_bar = COUNT_OF(BARS) - 1;
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < TREND_POINTS; i++) {
        low = fmin(low, leak->trend[i]);
        high = fmax(high, leak->trend[i]);
    }
    char bars[TREND_POINTS * UTF8_MAX_SIZE], *end = bars;
    for (size_t i = 0; i < TREND_POINTS; i++) {
        double height = high > low ? (leak->trend[i] - low) / (high - low) : 0;
        end = stpcpy(end, BARS[lround(height * (double)highest_bar)]);
    }
    print_labelled(out, "trend", "%s", bars);
}

static void print_stack(FILE *out, const struct view *view, const struct leak *leak)
{
    const struct path *path = &view->paths.items[leak->path];
    const char **names = xcalloc(path->depth, sizeof *names);
    char *text = path_text(names, shortened_path(view, leak->path, leak->step, names));
    if (leak->path_growth < 0.9 * leak->growth / (double)leak->process_count)
        print_labelled(out, "path", "%s (the largest of several)", text);
    else
        print_labelled(out, "path", "%s", text);
    free(text);
    if (leak->step + 1 < path->depth) {
        names[0] = step_name(view, &path->steps[leak->step + 1]);
        text = path_text(names, 1);
        print_labelled(out, "through", "%s", text);
        free(text);
    }
    free(names);
}

static void print_rate(FILE *out, const struct leak *leak, bool undated)
{
    double confidence = floor(fmin(leak->confidence, 0.999) * 1000) / 10;
    if (undated) {
        print_labelled(out, "grows", "%s ± %s with each snapshot (confidence %.1f%%)",
                       BYTES(leak->bytes_per_second), BYTES(leak->rate_error), confidence);
        return;
    }
    print_labelled(out, "grows", "%s ± %s, from %s to %s (confidence %.1f%%)",
                   RATE(leak->bytes_per_second), RATE(leak->rate_error), DURATION(leak->since),
                   DURATION(leak->until), confidence);
    if (leak->limit_name)
        print_labelled(out, "outlook", "%s an hour; reaches %s (%s) in %s",
                       BYTES(leak->bytes_per_second * 3600), leak->limit_name, BYTES(leak->limit),
                       DURATION(leak->seconds_to_limit));
    else
        print_labelled(out, "outlook", "%s an hour", BYTES(leak->bytes_per_second * 3600));
}

static void print_leak(FILE *out, const struct view *view, const struct leaks *leaks, size_t index)
{
    const struct leak *leak = &leaks->found.items[index];
    char *place = place_text(leak->file, leak->line);
    fprintf(out, "\n%zu. ", index + 1);
    print_styled(out, STYLE_BAD, leak->function);
    fputs(*place ? "  " : "", out);
    print_styled(out, STYLE_DIM, place);
    fputc('\n', out);
    free(place);

    print_rate(out, leak, leaks->undated);
    print_labelled(out, "holds", "%s on the %s heap%s", BYTES(leak->live), heap_name(leak->heap),
                   leak->freed_at_exit ? ", freed only on the way out" : "");
    if (leak->may_be_garbage)
        print_labelled(out, "caution", GARBAGE_CAVEAT);
    print_trend(out, leak);
    print_stack(out, view, leak);
    if (leaks->run_count > 1) {
        char *process = describe_process(view_process(view, leak->process));
        print_labelled(out, "process", "%s%s (%zu of %zu processes)",
                       leak->process_count > 1 ? "most in " : "", process, leak->process_count,
                       leaks->run_count);
        free(process);
    }
}

static void print_aside(FILE *out, double bytes, const char *function, const char *file,
                        uint32_t line, const char *remark)
{
    fprintf(out, "   %9s  ", BYTES(bytes));
    print_text(out, function);
    /* A name says enough here, unless there is none. */
    if (strcmp(function, JS_ANONYMOUS) == 0) {
        char *place = place_text(file, line);
        fputc(' ', out);
        print_text(out, place);
        free(place);
    }
    fprintf(out, "%s: %s%s\n", style(out, STYLE_DIM), remark, style(out, STYLE_PLAIN));
}

static void print_closing(FILE *out, const struct leaks *leaks)
{
    if (leaks->suppressed.count > 0)
        fputs("\nSuppressed:\n", out);
    array_each(leak, &leaks->suppressed)
        print_aside(out, leak->live, leak->function, leak->file, leak->line, "keeps growing");
    if (leaks->lookalikes.count > 0)
        fputs("\nLarge, but not leaking:\n", out);
    array_each(lookalike, &leaks->lookalikes)
        print_aside(out, lookalike->live, lookalike->function, lookalike->file, lookalike->line,
                    lookalike->reason);

    fputc('\n', out);
    if (leaks->smallest_growth > 0)
        print_paragraph(out,
                        "The smallest steady leak that could have been seen is about %s. To see a "
                        "smaller one, run for longer or sample more often (--interval).",
                        BYTES(leaks->smallest_growth));
    if (leaks->undated)
        print_paragraph(out, "The files hold no times, so rates are for each snapshot.");
    if (leaks->short_run_count > 0)
        print_paragraph(out, "%zu of %zu runs were too short to judge.", leaks->short_run_count,
                        leaks->short_run_count + leaks->run_count);
}

void print_leaks(FILE *out, const struct view *view, const struct leaks *leaks)
{
    char *subject = view_subject(view);
    print_styled(out, STYLE_BOLD, subject);
    free(subject);
    if (leaks->unjudged) {
        fprintf(out, ": %s.\n", leaks->unjudged);
        return;
    }
    size_t count = leaks->found.count;
    if (count == 0)
        fprintf(out, ": %sno leaks found%s", style(out, STYLE_GOOD), style(out, STYLE_PLAIN));
    else
        fprintf(out, ": %zu leak%s, which grew by %s", count, count == 1 ? "" : "s",
                BYTES(leaks->total_growth));
    if (!leaks->undated)
        fprintf(out, " in %s", DURATION(leaks->duration));
    fputc('\n', out);
    for (size_t i = 0; i < count; i++)
        print_leak(out, view, leaks, i);
    print_closing(out, leaks);
}
