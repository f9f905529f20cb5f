/* The pieces that text for people is laid out with. Any text may be a user's. */
#ifndef OUTPUT_PROSE_H
#define OUTPUT_PROSE_H

#include "report/base/terminal.h"

#include <stdint.h>

/* Prints a paragraph with a label, which may be "", in the margin. A terminal gets it wrapped, and
 * a pipe one line, which suits grep. */
void print_labelled(FILE *out, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same with no margin. */
void print_paragraph(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

void print_styled(FILE *out, enum style kind, const char *text);

/* The caller frees these. */

/* "main > serve > parse", from names that are root first. A long path loses its middle. */
char *path_text(const char *const *names, size_t depth);

/* "server.c:12", "server.c" or "". */
char *place_text(const char *file, uint32_t line);

#endif
