#include "report/base/terminal.h"

#include "report/base/memory.h"
#include "report/base/text.h"
#include "report/base/units.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { NARROWEST = 40, USUAL_WIDTH = 80 };

static const double PROGRESS_DELAY = 0.5, PROGRESS_PERIOD = 0.1;

static struct {
    double next_time; /* 0 between pieces of work */
    bool visible, disabled;
} progress;

static bool supports_ansi(FILE *stream)
{
    const char *term = getenv("TERM");
    return isatty(fileno(stream)) && !(term && strcmp(term, "dumb") == 0);
}

bool uses_color(FILE *stream)
{
    const char *no_color = getenv("NO_COLOR");
    return !(no_color && *no_color) && supports_ansi(stream);
}

const char *style(FILE *stream, enum style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m",  [STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",
        [STYLE_BAD] = "\033[1;31m", [STYLE_WARNING] = "\033[33m", [STYLE_GOOD] = "\033[32m",
    };
    return uses_color(stream) ? sequences[style] : "";
}

size_t terminal_width(FILE *stream, size_t otherwise)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return otherwise;
    return size.ws_col == 0 ? USUAL_WIDTH : MAX(size.ws_col, NARROWEST);
}

static void print_notice(enum style color, const char *prefix, const char *message,
                         const char *hint)
{
    progress_end();
    fflush(stdout);
    fprintf(stderr, "%s%s%s ", style(stderr, color), prefix, style(stderr, STYLE_PLAIN));
    print_text(stderr, message);
    fputc('\n', stderr);
    if (hint && *hint) {
        fputs("  ", stderr);
        print_wrapped(stderr, hint, 2, 2, SIZE_MAX);
    }
}

void print_failure(const char *message, const char *hint)
{
    print_notice(STYLE_BAD, "heapprof:", message, hint);
}

void print_warning(const char *message, const char *hint)
{
    print_notice(STYLE_WARNING, "heapprof: warning:", message, hint);
}

void progress_show(const char *what, size_t done, size_t total)
{
    if (progress.disabled)
        return;
    double now = monotonic_seconds();
    if (progress.next_time == 0)
        progress.next_time = now + PROGRESS_DELAY;
    if (now < progress.next_time)
        return;
    progress.next_time = now + PROGRESS_PERIOD;
    if (!supports_ansi(stderr))
        return;
    char *line = total ? xasprintf("%s: %.0f%%", what, 100.0 * done / total)
                       : xasprintf("%s: %s", what, format_count(done).text);
    char *fitted = text_fitted(line, terminal_width(stderr, USUAL_WIDTH) - 1);
    fprintf(stderr, "\r%s\033[K", fitted);
    fflush(stderr);
    free(fitted);
    free(line);
    progress.visible = true;
}

void progress_end(void)
{
    if (progress.disabled)
        return;
    if (progress.visible) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    progress.visible = false;
    progress.next_time = 0;
}

void progress_disable(void)
{
    progress_end();
    progress.disabled = true;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

double monotonic_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

double wall_seconds(void)
{
    return seconds_on(CLOCK_REALTIME);
}

double processor_seconds(void)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}
