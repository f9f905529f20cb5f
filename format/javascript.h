/* What the library and the command agree on about JavaScript frames. A frame's line and column are
 * those of the function's parameter list. A built-in function has no file. */
#ifndef FORMAT_JAVASCRIPT_H
#define FORMAT_JAVASCRIPT_H

#include "format/utf8.h"

/* The names of functions that have none. */
#define JS_TOP_LEVEL "(top level)"
#define JS_CALLBACK "(callback)" /* written inside the named function that it was called from */
#define JS_ANONYMOUS "(anonymous)"

/* The types of objects that have no class. */
#define JS_TYPE_ELEMENTS "(elements of an array)"
#define JS_TYPE_TABLE "(table of a Map, Set or object)"
#define JS_TYPE_CONTEXT "(variables of closures)"
#define JS_TYPE_LARGE "(large string or table)" /* recorded before V8 has filled it in */
#define JS_TYPE_INTERNAL "(V8's own)"

static inline int hex_digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    char lower = (char)(digit | ' ');
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Writes in UTF-8 the unit that the hex digits of an escape stand for, and returns its size. */
static inline size_t put_escaped_unit(char *out, const char *digits, int count)
{
    unsigned unit = 0;
    for (int i = 0; i < count; i++)
        unit = unit << 4 | (hex_digit_value(digits[i]) & 0xf);
    return put_utf8(out, is_surrogate(unit) ? '?' : unit);
}

/* Undoes the escapes in a URL's path and drops its query. `path` may be `url`, or lie before it. */
static inline void url_to_path(char *path, const char *url)
{
    while (*url && *url != '?' && *url != '#') {
        int high = *url == '%' ? hex_digit_value(url[1]) : -1;
        int low = high >= 0 ? hex_digit_value(url[2]) : -1;
        *path++ = low >= 0 ? (char)(high << 4 | low) : *url;
        url += low >= 0 ? 3 : 1;
    }
    *path = '\0';
}

#endif
