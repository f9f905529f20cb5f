/* A user's text, made safe to show. Results that are `char *` are the caller's to free. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "format/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xfffd, UTF8_MAX_SIZE = 4 };

/* Takes one character from a string that is not at its end. A bad byte gives U+FFFD. */
uint32_t utf8_take(const char **text);

/* Returns the number of bytes written, with no terminator. */
size_t utf8_put(char out[UTF8_MAX_SIZE], uint32_t character);

/* Bad bytes become U+FFFD. */
char *text_valid_utf8(const char *text);

/* One line of valid UTF-8 that cannot steer a terminal, and is legal in XML once escaped:
 * control characters and those that reorder text become U+FFFD too. */
char *text_printable(const char *text);

/* The same, cut to `width` columns by putting "..." in place of its middle. */
char *text_fitted(const char *text, size_t width);

/* The same for a function's name, which first loses its template arguments. */
char *name_fitted(const char *name, size_t width);

/* The columns that the printable form takes. */
size_t text_width(const char *text);

/* Prints the printable form. */
void print_text(FILE *out, const char *text);

/* Prints a paragraph, broken at spaces, from column `column`; later lines start at `indent`. Keeps
 * the text's own line breaks, and adds one at the end. */
void print_wrapped(FILE *out, const char *text, size_t column, size_t indent, size_t width);

/* Takes out "." and "..", without asking the file system. */
void normalize_path(char *path);

/* One word for a shell, quoted only if it must be. */
char *shell_quoted(const char *word);

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool is_listed_in(const char *text, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(text, texts[i]) == 0)
            return true;
    }
    return false;
}

/* `texts` is an array. */
#define IS_AMONG(text, texts) is_listed_in(text, texts, sizeof(texts) / sizeof *(texts))

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

#endif
