#include "report/output/live/screen.h"

#include "report/analysis/process/signals.h"
#include "report/base/text.h"
#include "report/output/caption.h"
#include "report/output/state.h"
#include "report/profile/lifetime.h"
#include "report/profile/owner.h"

#include <math.h>
#include <stdarg.h>
#include <sys/param.h>

enum { HEAD_ROWS = 5, FOOT_ROWS = 2, FIGURE_WIDTH = 10, RATE_WIDTH = 13 };

/* Narrower screens lose these columns. */
enum {
    WIDTH_FOR_GROWTH = 44,
    WIDTH_FOR_TREND = 58,
    WIDTH_FOR_ALLOCATION = 76,
    WIDTH_FOR_ERROR = 96,
    WIDTH_FOR_LONG_TREND = 130,
};

/* Where the next piece goes. */
struct pen {
    struct screen *screen;
    size_t row, column;
    bool inverted;
};

static char *in_ascii(const char *text)
{
    char *printable = text_printable(text), *ascii = xstrdup(printable), *end = ascii;
    for (text = printable; *text;) {
        uint32_t character = utf8_take(&text);
        if (character == U'±')
            end = stpcpy(end, "+-");
        else if (character == U'≤')
            end = stpcpy(end, "<=");
        else
            *end++ = character < 0x80 ? (char)character : '?';
    }
    *end = '\0';
    free(printable);
    return ascii;
}

__attribute__((format(printf, 3, 4))) static void put(struct pen *pen, enum style style,
                                                      const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct screen *screen = pen->screen;
    if (!*text || pen->row >= screen->height || pen->column >= screen->width)
        return;
    char *ascii = screen->ascii ? in_ascii(text) : NULL;
    char *fitted = text_fitted(ascii ?: text, screen->width - pen->column);
    array_push(&screen->pieces,
               (struct piece){pen->row, pen->column, fitted, style, pen->inverted});
    pen->column += text_width(fitted);
    free(ascii);
}

static size_t room(const struct pen *pen)
{
    return pen->screen->width - MIN(pen->column, pen->screen->width);
}

static void end_line(struct pen *pen)
{
    if (pen->inverted && pen->screen->interactive)
        put(pen, STYLE_PLAIN, "%*s", (int)room(pen), "");
    *pen = (struct pen){pen->screen, pen->row + 1, 0, false};
}

static size_t trend_width(const struct screen *screen)
{
    return screen->width >= WIDTH_FOR_LONG_TREND ? TREND_LENGTH / 2 : TREND_LENGTH / 4;
}

/* Spans the values' own range. Noise stays flat: the span is at least a quarter of their height,
 * and a small share of the whole heap. */
static void put_trend(struct pen *pen, const struct site_activity *site, double heap)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {"_", ".", "-", "~", "=", "+", "*", "#"};
    double low = INFINITY, high = 0;
    for (size_t i = 0; i < TREND_LENGTH; i++) {
        low = fmin(low, site->trend[i]);
        high = fmax(high, site->trend[i]);
    }
    double span = fmax(high - low, fmax(high / 4, heap / 50));
    size_t width = trend_width(pen->screen), top_level = COUNT_OF(blocks) - 1;
    char line[TREND_LENGTH * UTF8_MAX_SIZE + 1] = "", *end = line;
    for (size_t i = 1; i <= width; i++) {
        double value = site->trend[i * TREND_LENGTH / width - 1];
        size_t level = span > 0 ? lround(fmin(1, (value - low) / span) * top_level) : 0;
        end = stpcpy(end, value < 1 ? " " : (pen->screen->ascii ? letters : blocks)[level]);
    }
    put(pen, site->growth > 0 ? STYLE_WARNING : STYLE_GOOD, "  %s", line);
}

static struct formatted format_growth(double rate)
{
    struct formatted text = {"-"};
    if (rate != 0)
        snprintf(text.text, sizeof text.text, "%s%.30s", rate > 0 ? "+" : "",
                 format_rate(rate).text);
    return text;
}

static void put_title(struct pen *pen, const struct activity *activity)
{
    const struct view *view = activity->view;
    const struct process *processes = view->profile->processes.items;
    size_t running = 0;
    array_each(index, &view->processes)
        running += processes[*index].state == PROCESS_RUNNING;
    char *subject = view_subject(view);
    char *state = view->processes.count == 1 ? state_text(&processes[view->processes.items[0]])
                                             : xasprintf("%zu running", running);
    char *fitted = text_fitted(subject, MAX(16, room(pen) / 2));
    put(pen, STYLE_BOLD, "%s", fitted);
    /* The subject says so when a lone process runs. */
    if (!running || view->processes.count > 1)
        put(pen, running ? STYLE_GOOD : STYLE_WARNING, "  %s", state);
    if (view->duration > 0)
        put(pen, STYLE_PLAIN, " %s %s", running ? "for" : "after",
            format_duration(view->duration).text);
    end_line(pen);
    free(fitted);
    free(state);
    free(subject);
}

static const char *figure_heading(enum metric metric)
{
    static const char *const headings[] = {
        [METRIC_ALLOC] = "ALLOCATED",    [METRIC_LIVE] = "IN USE",
        [METRIC_PEAK] = "AT PEAK",       [METRIC_ALLOC_COUNT] = "ALLOCS",
        [METRIC_LIVE_COUNT] = "OBJECTS", [METRIC_RESIDENT] = "RESIDENT",
        [METRIC_TEMPORARY] = "TEMPORARY"};
    return headings[metric];
}

/* Leaves out what does not fit whole. */
static void put_field(struct pen *pen, const char *label, const char *value)
{
    if (room(pen) < strlen(label) + strlen(value) + 2)
        return;
    put(pen, STYLE_DIM, "%s ", label);
    put(pen, STYLE_PLAIN, "%s", value);
    pen->column += 3;
}

static void put_totals(struct pen *pen, const struct activity *activity)
{
    char *total = estimate_text(activity->all.figure, view_unit(activity->view));
    put_field(pen, metric_name(activity->view->metric), total);
    if (activity->window > 0) {
        put_field(pen, "growth",
                  activity->all.growth ? format_growth(activity->all.growth).text : "none");
        put_field(pen, "allocating", format_rate(activity->all.allocation).text);
    }
    end_line(pen);
    free(total);
}

/* NAN if no process has a reading. */
static double signal_sum(const struct view *view, enum signal_id id)
{
    double sum = NAN;
    array_each(index, &view->processes) {
        double value = signal_at(view_process(view, *index), id, INFINITY);
        if (!isnan(value) && view_counts_process(view, *index))
            sum = isnan(sum) ? value : sum + value;
    }
    return sum;
}

static void put_vitals(struct pen *pen, const struct view *view)
{
    static const struct {
        const char *label;
        enum signal_id id;
        bool of_one_process, hides_zero;
    } fields[] = {
        {"resident", SIGNAL_RESIDENT, false, false}, {"limit", SIGNAL_CGROUP_LIMIT, true, true},
        {"swapped", SIGNAL_SWAPPED, false, true},    {"CPU", SIGNAL_USER_CPU, false, false},
        {"GC", SIGNAL_GC_TIME, true, false},         {"threads", SIGNAL_THREADS, false, false},
        {"I/O wait", SIGNAL_IO_WAIT, true, true},
    };
    if (!view->any_runs && !isnan(signal_sum(view, SIGNAL_RESIDENT)))
        put(pen, STYLE_DIM, "when last read: ");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        double value = signal_sum(view, fields[i].id);
        if (fields[i].id == SIGNAL_USER_CPU)
            value += signal_sum(view, SIGNAL_SYSTEM_CPU);
        if (isnan(value) || (value == 0 && fields[i].hides_zero) ||
            (fields[i].of_one_process && view->processes.count > 1))
            continue;
        enum signal_unit unit = signal_kind(fields[i].id)->unit;
        struct formatted text = unit == MEASURED_IN_BYTES   ? format_bytes(value)
                                : unit == MEASURED_IN_RATIO ? format_percent(value, 1)
                                                            : format_count(value);
        put_field(pen, fields[i].label, text.text);
    }
    end_line(pen);
}

static void put_heading(struct pen *pen, const char *heading, int width, enum activity_order order)
{
    const struct screen *screen = pen->screen;
    bool sorts = screen->order == order, descends = screen->reversed == (order == BY_NAME);
    const char *arrow = screen->ascii ? (descends ? "v" : "^") : (descends ? "▼" : "▲");
    int padding = MAX(1, width - (int)strlen(heading));
    put(pen, sorts ? STYLE_BOLD : STYLE_PLAIN, "%*s%s%s", padding - 1, "", sorts ? arrow : " ",
        heading);
}

static void put_headings(struct pen *pen, const struct activity *activity)
{
    size_t width = pen->screen->width, history = activity->window > 0 ? width : 0;
    pen->inverted = true;
    put_heading(pen, figure_heading(activity->view->metric), FIGURE_WIDTH, BY_FIGURE);
    if (width >= WIDTH_FOR_ERROR)
        put(pen, STYLE_PLAIN, "%*s", FIGURE_WIDTH, "ERROR");
    if (history >= WIDTH_FOR_GROWTH)
        put_heading(pen, "GROWTH", RATE_WIDTH, BY_GROWTH);
    if (history >= WIDTH_FOR_ALLOCATION)
        put_heading(pen, "ALLOCATING", RATE_WIDTH, BY_ALLOCATION);
    if (history >= WIDTH_FOR_TREND) {
        int columns = (int)trend_width(pen->screen);
        put(pen, STYLE_PLAIN, "  %-*.*s", columns, columns, "TREND");
    }
    put_heading(pen, "FUNCTION", strlen("  FUNCTION"), BY_NAME);
    end_line(pen);
}

static void put_site(struct pen *pen, const struct activity *activity,
                     const struct site_activity *site)
{
    size_t width = pen->screen->width, history = activity->window > 0 ? width : 0;
    enum unit unit = view_unit(activity->view);
    double error = estimate_error(site->figure);
    put(pen, STYLE_PLAIN, "%*s", FIGURE_WIDTH, format_figure(site->figure.value, unit).text);
    char bound[sizeof(struct formatted) + 1];
    snprintf(bound, sizeof bound, "<%s", format_figure(site->figure.value + error, unit).text);
    if (width >= WIDTH_FOR_ERROR)
        put(pen, STYLE_DIM, "%*s", FIGURE_WIDTH,
            error > site->figure.value ? bound
            : error > 0                ? format_figure(error, unit).text
                                       : "-");
    if (history >= WIDTH_FOR_GROWTH)
        put(pen, site->growth > 0 ? STYLE_WARNING : STYLE_PLAIN, "%*s", RATE_WIDTH,
            format_growth(site->growth).text);
    if (history >= WIDTH_FOR_ALLOCATION)
        put(pen, STYLE_PLAIN, "%*s", RATE_WIDTH,
            site->allocation > 0 ? format_rate(site->allocation).text : "-");
    if (history >= WIDTH_FOR_TREND)
        put_trend(pen, site, activity->all.trend[TREND_LENGTH - 1]);
    char *name = name_fitted(site->name, MAX(room(pen), 3) - 2);
    put(pen, STYLE_PLAIN, "  %s", name);
    free(name);
    end_line(pen);
}

static void put_callers(struct pen *pen, const struct view *view, const struct site_activity *site)
{
    const struct step *steps = view->paths.items[site->path].steps;
    struct place place = step_place(view, &steps[site->step]);
    if (place.line)
        put(pen, STYLE_PLAIN, "%s:%u", file_name_of(place.file), place.line);
    else
        put(pen, STYLE_PLAIN, "%s", site->name);
    const char **names = xcalloc(site->step + 1, sizeof *names);
    for (size_t i = shortened_path(view, site->path, site->step, names) - 1;
         i-- > 0 && room(pen) > 12;)
        put(pen, STYLE_DIM, " < %s", names[i]);
    free(names);
}

static void put_keys(struct pen *pen)
{
    static const struct pair keys[] = {{"q", "quit"},     {"s", "sort"},   {"r", "reverse"},
                                       {"m", "metric"},   {"w", "window"}, {"p", "pause"},
                                       {"arrows", "move"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (room(pen) < strlen(keys[i].key) + strlen(keys[i].value) + 1)
            break;
        put(pen, STYLE_BOLD, "%s", keys[i].key);
        put(pen, STYLE_DIM, " %s", keys[i].value);
        pen->column += 3;
    }
}

size_t screen_capacity(const struct screen *screen)
{
    size_t taken = HEAD_ROWS + (screen->interactive ? FOOT_ROWS : 0);
    return screen->height > taken ? screen->height - taken : 1;
}

void screen_lay_out(struct screen *screen, const struct activity *activity)
{
    screen_clear(screen);
    struct pen pen = {.screen = screen};
    put_title(&pen, activity);
    put_totals(&pen, activity);
    put_vitals(&pen, activity->view);
    if (screen->notice)
        put(&pen, STYLE_WARNING, "%s", screen->notice);
    else if (activity->window > 0)
        put(&pen, STYLE_DIM, "Rates and trends cover the last %s.",
            format_duration(activity->window).text);
    end_line(&pen);
    put_headings(&pen, activity);

    size_t end = MIN(activity->sites.count, screen->first_site + screen_capacity(screen));
    for (size_t i = screen->first_site; i < end; i++) {
        pen.inverted = screen->interactive && i == screen->cursor;
        put_site(&pen, activity, &activity->sites.items[i]);
    }
    if (activity->sites.count == 0)
        put(&pen, STYLE_DIM, "Nothing has been sampled.");
    if (!screen->interactive || screen->height <= HEAD_ROWS + FOOT_ROWS)
        return;
    pen = (struct pen){.screen = screen, .row = screen->height - FOOT_ROWS};
    if (screen->cursor < activity->sites.count)
        put_callers(&pen, activity->view, &activity->sites.items[screen->cursor]);
    end_line(&pen);
    put_keys(&pen);
}

void screen_print(FILE *out, const struct screen *screen)
{
    size_t row = 0, column = 0;
    array_each(piece, &screen->pieces) {
        for (; row < piece->row; row++, column = 0)
            fputc('\n', out);
        fprintf(out, "%*s%s", (int)(piece->column - column), "", piece->text);
        column = piece->column + text_width(piece->text);
    }
    fputc('\n', out);
}

void screen_clear(struct screen *screen)
{
    array_each(piece, &screen->pieces)
        free(piece->text);
    array_free(&screen->pieces);
}
