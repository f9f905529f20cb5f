#include "report/base/terminal.h"

#include "report/base/memory.h"
#include "report/base/progress.h"
#include "report/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { NARROWEST = 40, USUAL_WIDTH = 80 };

bool supports_ansi(FILE *stream)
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
    progress_pause();
    fflush(stdout);
    fprintf(stderr, "%s%s%s ", style(stderr, color), prefix, style(stderr, STYLE_PLAIN));
    print_text(stderr, message);
    fputc('\n', stderr);
    if (hint && *hint) {
        fputs("  ", stderr);
        print_wrapped(stderr, hint, 2, 2, SIZE_MAX);
    }
    progress_resume();
}

void print_failure(const char *message, const char *hint)
{
    print_notice(STYLE_BAD, "heapprof:", message, hint);
}

void print_warning(const char *message, const char *hint)
{
    print_notice(STYLE_WARNING, "heapprof: warning:", message, hint);
}

void print_warningf(const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = xvasprintf(format, arguments);
    va_end(arguments);
    print_warning(message, hint);
    free(message);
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
