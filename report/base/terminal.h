/* Colour, width, notices and clocks. A pipe or a file gets plain text. */
#ifndef BASE_TERMINAL_H
#define BASE_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_BAD, STYLE_WARNING, STYLE_GOOD };

/* False if the stream is no terminal, or TERM is "dumb". */
bool supports_ansi(FILE *stream);

/* Likewise, and if NO_COLOR is set and not empty. */
bool uses_color(FILE *stream);

/* The sequence that switches to a style, or "". STYLE_PLAIN switches back. */
const char *style(FILE *stream, enum style style);

/* In columns, and at least 40. Gives `otherwise` if the stream is no terminal. */
size_t terminal_width(FILE *stream, size_t otherwise);

/* Print "heapprof: MESSAGE" to stderr, and below it the hint, which may be NULL or "". */
void print_failure(const char *message, const char *hint);
void print_warning(const char *message, const char *hint);
void print_warningf(const char *hint, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Seconds on a clock that is never set, and since 1970. */
double monotonic_seconds(void);
double wall_seconds(void);

/* That the calling thread has used. */
double processor_seconds(void);

#endif
