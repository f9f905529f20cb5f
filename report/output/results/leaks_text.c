#include "format/javascript.h"
#include "report/analysis/findings/holders_command.h"
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/findings/leak_words.h"
#include "report/analysis/growth/mappings.h"
#include "report/analysis/growth/threads.h"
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

static void print_stack(FILE *out, const struct leak *leak)
{
    const struct view *view = leak->view;
    const struct path *path = &view->paths.items[leak->path];
    const char **names = xcalloc(path->depth, sizeof *names);
    char *text = path_text(names, shortened_path(view, leak->path, leak->step, names));
    if (leak->path_growth < 0.9 * leak->growth && !leak->has_library_parts)
        print_labelled(out, "path", "%s (the largest of several)", text);
    else
        print_labelled(out, "path", "%s", text);
    free(text);
    for (const struct leak_part *way = leak->other_ways; way < leak->other_ways + MOST_OTHER_WAYS;
         way++) {
        if (way->growth < LEAST_WAY_SHARE)
            continue;
        names = xreallocarray(names, way->step + 1, sizeof *names);
        text = path_text(names, shortened_path(view, way->path, way->step, names));
        print_labelled(out, "also", "%s (%s)", text, PERCENT(way->growth, 1));
        free(text);
    }
    if (view->selection.by)
        print_labelled(out, "in", "%s", step_name(view, path->steps));
    if (leak->step + 1 < path->depth && !leak->spread_over) {
        names[0] = step_name(view, &path->steps[leak->step + 1]);
        text = path_text(names, 1);
        print_labelled(out, "through", "%s", text);
        free(text);
    }
    if ((text = leak_parts_text(leak)))
        print_labelled(out, "parts", "%s", text);
    free(text);
    free(names);
}

static void print_rate(FILE *out, const struct leak *leak, bool undated)
{
    __typeof__(format_rate) *format = undated ? format_bytes : format_rate;
    char *rate = leak->rate_error > 0 ? xasprintf("%s ± %s", format(leak->bytes_per_second).text,
                                                  format(leak->rate_error).text)
                                      : xstrdup(format(leak->bytes_per_second).text);
    double confidence = floor(fmin(leak->confidence, 0.999) * 1000) / 10;
    if (undated)
        print_labelled(out, "grows", "%s with each snapshot (confidence %.1f%%)", rate, confidence);
    else
        print_labelled(out, "grows", "%s, from %s to %s (confidence %.1f%%)", rate,
                       DURATION(leak->since), DURATION(leak->until), confidence);
    free(rate);
    if (leak->replaced_after > 0)
        print_labelled(out, "outlook", REPLACED_CAVEAT, DURATION(leak->replaced_after));
    if (undated || !has_outlook(leak))
        return;
    if (leak->limit_name)
        print_labelled(out, "outlook", "%s an hour; reaches %s (%s) in %s",
                       BYTES(resident_rate(leak) * 3600), leak->limit_name, BYTES(leak->limit),
                       DURATION(leak->seconds_to_limit));
    else
        print_labelled(out, "outlook", "%s an hour", BYTES(resident_rate(leak) * 3600));
}

static void print_holding(FILE *out, const struct leak *leak)
{
    const char *remark = leak->may_be_garbage  ? ", garbage included"
                         : leak->freed_at_exit ? ", freed only on the way out"
                         : leak->has_ended     ? " when it ended"
                                               : "";
    const char *holds = leak->may_be_garbage ? "live" : leak->has_ended ? "held" : "holds";
    struct leaked_threads threads = leaked_threads_of(leak);
    if (threads.count > 0)
        print_labelled(out, holds, "the stacks of %s threads that %s%s", COUNT(threads.count),
                       threads.fate == THREADS_AWAIT_JOIN ? "have ended but were never joined"
                       : threads.fate == THREADS_RUN      ? "never ended"
                                                          : "never ended, or were never joined",
                       remark);
    else if (leak_is_of_chunks(leak))
        print_labelled(out, holds, "%s of a pool's mostly empty chunks%s", BYTES(leak->live),
                       remark);
    else if (leak->heap == HEAP_MMAP && is_class_metadata(leak->view, leak->path))
        print_labelled(out, holds, "class loaders, with %s of Metaspace%s", BYTES(leak->live),
                       remark);
    else if (leak->heap == HEAP_MMAP)
        print_labelled(out, holds, "%s of mappings%s", BYTES(leak->live), remark);
    else
        print_labelled(out, holds, "%s on the %s heap%s", BYTES(leak->live), heap_name(leak->heap),
                       remark);
    if (leak->unwritten_share > 0)
        print_labelled(out, "resident", "%s of its growth%s", PERCENT(1 - leak->unwritten_share, 1),
                       has_outlook(leak) ? "; the outlook counts no more" : "");
}

static void print_leak(FILE *out, const struct view *view, const struct leaks *leaks,
                       const struct leak *leak)
{
    char *place = place_text(leak->file, leak->line);
    if (leak->doubt)
        fputs("\n?. ", out);
    else
        fprintf(out, "\n%td. ", leak - leaks->found.items + 1);
    print_styled(out, leak->doubt ? STYLE_WARNING : STYLE_BAD,
                 leak->view ? leak->label : leak->function);
    fputs(*place ? "  " : "", out);
    print_styled(out, STYLE_DIM, place);
    fputc('\n', out);
    free(place);

    if (!leak->doubt)
        print_rate(out, leak, leaks->undated);
    else if (leaks->undated)
        print_labelled(out, "grew", "by %s", BYTES(leak->growth));
    else
        print_labelled(out, "grew", "by %s, from %s to %s", BYTES(leak->growth),
                       DURATION(leak->since), DURATION(leak->until));
    if (leak->doubt)
        print_labelled(out, "doubt", "%s", leak->doubt);
    if (leak->view) {
        print_holding(out, leak);
        print_trend(out, leak);
        print_stack(out, leak);
        char *command = holders_command_for(view, leak->process, leak->heap);
        if (command)
            print_labelled(out, "next", "%s   # which variable keeps it", command);
        free(command);
    } else {
        print_trend(out, leak);
        print_labelled(out, "cause",
                       "The kernel counts it, and no function's allocations explain "
                       "it. %s",
                       leak->cause);
        print_labelled(out, "next", "%s", leak->next_step);
    }
    char *whose = leak_whose(view, leaks, leak);
    if (whose)
        print_labelled(out, "process", "%s", whose);
    free(whose);
}

static void print_aside(FILE *out, double bytes, const char *label, const char *file, uint32_t line,
                        const char *remark)
{
    fprintf(out, "   %9s  ", BYTES(bytes));
    /* A name says enough here, unless there is none. */
    bool is_anonymous = starts_with(label, JS_ANONYMOUS);
    print_text(out, is_anonymous ? JS_ANONYMOUS : label);
    if (is_anonymous) {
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
        print_aside(out, leak->live, leak->label, leak->file, leak->line, "keeps growing");
    if (leaks->lookalikes.count > 0)
        fputs("\nLarge, but not leaking:\n", out);
    array_each(lookalike, &leaks->lookalikes)
        print_aside(out, lookalike->live, lookalike->label, lookalike->file, lookalike->line,
                    lookalike->reason);

    fputc('\n', out);
    char *scope = leaks_scope(leaks);
    print_paragraph(out, "%s", scope);
    free(scope);
    if (leaks->undated)
        print_paragraph(out, "The files hold no times, so rates are for each snapshot.");
    if (leaks->short_run_count > 0)
        print_paragraph(out, "%zu of %zu runs were too short to judge.", leaks->short_run_count,
                        leaks->short_run_count + leaks->run_count);
}

static void print_unseen(FILE *out, const struct unseen *unseen)
{
    if (unseen)
        print_paragraph(out,
                        UNSEEN_HEAP ". A leak there can show only as a growing mapping, or as "
                                    "growth that no function explains.",
                        unseen->runtime);
}

void print_leaks(FILE *out, const struct view *view, const struct leaks *leaks)
{
    char *subject = view_subject(view);
    print_styled(out, STYLE_BOLD, subject);
    free(subject);
    if (leaks->unjudged) {
        fprintf(out, ": %s.\n", leaks->unjudged);
        print_unseen(out, leaks->unseen);
        return;
    }
    size_t count = leaks->found.count;
    if (count == 0 && leaks->undecided.count > 0)
        fprintf(out, ": %scannot tell%s, after growth of %s", style(out, STYLE_WARNING),
                style(out, STYLE_PLAIN), BYTES(leaks->undecided_growth));
    else if (count == 0 && leaks->unseen)
        fprintf(out, ": %scannot tell%s; no leaks found outside %s's own heap",
                style(out, STYLE_WARNING), style(out, STYLE_PLAIN), leaks->unseen->runtime);
    else if (count == 0 && leaks->unaccounted)
        fputs(": no leaks found among the sampled functions", out);
    else if (count == 0)
        fprintf(out, ": %sno leaks found%s", style(out, STYLE_GOOD), style(out, STYLE_PLAIN));
    else
        fprintf(out, ": %zu leak%s, which grew by %s", count, count == 1 ? "" : "s",
                BYTES(leaks->total_growth));
    if (!leaks->undated)
        fprintf(out, leaks->run_count > 1 ? " in runs of up to %s" : " in %s",
                DURATION(leaks->duration));
    fputc('\n', out);
    print_unseen(out, leaks->unseen);
    array_each(leak, &leaks->found)
        print_leak(out, view, leaks, leak);
    array_each(leak, &leaks->undecided)
        print_leak(out, view, leaks, leak);
    print_closing(out, leaks);
}
