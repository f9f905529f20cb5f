/* Reads a WHEN. */
#include "report/base/suggest.h"
#include "report/profile/lifetime.h"

#include <math.h>

/* A time copied from our own output was rounded, and must still count as inside the run. */
static const double DURATION_SLACK = 0.05, CLOCK_SLACK = 1;

/* The last mark of that name, so that every process has passed it. */
static bool find_mark(const struct view *view, const char *name, double *time)
{
    *time = -INFINITY;
    array_each(process, &view->processes) {
        array_each(mark, &view_process(view, *process)->marks) {
            if (strcmp(mark->name, name) == 0)
                *time = fmax(*time, view_process_offset(view, *process) + mark->time);
        }
    }
    return *time > -INFINITY;
}

static bool parse_percent(const char *text, double *share)
{
    char *end;
    *share = strtod(text, &end) / 100;
    return end > text && strcmp(end, "%") == 0 && isfinite(*share);
}

static bool not_a_time(const struct view *view, const char *when, struct error *error)
{
    ARRAY(const char *) words = {0};
    array_push(&words, "start");
    array_push(&words, "end");
    array_push(&words, "peak");
    array_push(&words, "teardown");
    array_each(process, &view->processes) {
        array_each(mark, &view_process(view, *process)->marks)
            array_push(&words, mark->name);
    }
    const char *closest = closest_word(when, words.items, words.count);
    error_set(error, "'%s' is neither a time nor a mark", when);
    if (closest)
        error_hint(error, "Did you mean '%s'?", closest);
    else
        error_hint(error,
                   "A time is like 90s, -10m, 50%%, 2031-05-04T13:00:05Z, start, end, peak or "
                   "teardown. 'heapprof info' lists the marks.");
    array_free(&words);
    return false;
}

static bool keep_inside(const struct view *view, const char *when, double slack, double *time,
                        struct error *error)
{
    if (*time >= -slack && *time <= view->duration + slack) {
        *time = fmin(fmax(*time, 0), view->duration);
        return true;
    }
    error_set(error, "%s is %s of the recording, which lasts %s", when,
              *time < 0 ? "before the start" : "after the end",
              format_duration(view->duration).text);
    if (view->origin > 0)
        error_hint(error, "It runs from %s to %s. 'start' and 'end' are times too.",
                   format_iso_time(view->origin).text,
                   format_iso_time(view->origin + view->duration).text);
    return false;
}

bool view_parse_time(const struct view *view, const char *when, double *time, struct error *error)
{
    double number;
    if (find_mark(view, when, time))
        return true;
    if (strcmp(when, "start") == 0) {
        *time = 0;
    } else if (strcmp(when, "end") == 0) {
        *time = view->duration;
    } else if (strcmp(when, "peak") == 0) {
        *time = view_level(view, NONE, INFINITY).peak_time;
    } else if (strcmp(when, "teardown") == 0) {
        *time = view_teardown(view);
    } else if (parse_percent(when, &number)) {
        *time = number * view->duration;
        if (number < 0 || number > 1)
            return fail(error, "%s is not between 0%% and 100%%", when);
    } else if (parse_duration(when + (*when == '-'), &number)) {
        *time = *when == '-' ? view->duration - number : number;
        return keep_inside(view, when, DURATION_SLACK, time, error);
    } else if (parse_iso_time(when, &number)) {
        if (view->origin == 0)
            return fail(error, "%s: the input does not say when it was made", when);
        *time = number - view->origin;
        return keep_inside(view, when, CLOCK_SLACK, time, error);
    } else {
        return not_a_time(view, when, error);
    }
    return true;
}
