/* Quotes a few lines of source code for a page that will be passed around.
 *
 * A profile may come from anywhere, and may name any file. So a file is quoted only if it is a
 * regular one, is named like source code once links are resolved, and mentions the function above
 * the line. Even then, strings, comments and what looks like a key are left out. */
#ifndef WEB_SOURCE_H
#define WEB_SOURCE_H

#include <jansson.h>
#include <stdint.h>

struct source_site {
    const char *file;
    uint32_t line;
    const char *function;
};

/* Returns {"first": the first line's number, "lines": [...]}, or NULL. */
json_t *quote_source(const struct source_site *site);

#endif
