/* Colour, width, notices and progress. A pipe or a file gets plain text and no progress. */
#ifndef BASE_TERMINAL_H
#define BASE_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_BAD, STYLE_WARNING, STYLE_GOOD };

/* False if NO_COLOR is set and not empty, TERM is "dumb", or the stream is no terminal. */
bool uses_color(FILE *stream);

/* The sequence that switches to a style, or "". STYLE_PLAIN switches back. */
const char *style(FILE *stream, enum style style);

/* In columns, and at least 40. Gives `otherwise` if the stream is no terminal. */
size_t terminal_width(FILE *stream, size_t otherwise);

/* Print "heapprof: MESSAGE" to stderr, and below it the hint, which may be NULL or "". */
void print_failure(const char *message, const char *hint);
void print_warning(const char *message, const char *hint);

/* Shows "what: 12%" on stderr once the work has taken half a second, or the count alone if `total`
 * is 0. Cheap enough to call for each file or block. End it before printing anything else. */
void progress_show(const char *what, size_t done, size_t total);
void progress_end(void);

/* For a command that owns the screen, or serves from several threads. */
void progress_disable(void);

/* Seconds on a clock that is never set, and since 1970. */
double monotonic_seconds(void);
double wall_seconds(void);

/* That the calling thread has used. */
double processor_seconds(void);

#endif
