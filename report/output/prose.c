#include "report/output/prose.h"

#include "report/base/text.h"
#include "report/profile/owner.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MARGIN = 13, WIDEST = 100, NO_WRAP = 1 << 20 };
enum { ROOT_NAMES = 1, LEAF_NAMES = 6, WIDEST_NAME = 80 };

__attribute__((format(printf, 3, 0))) static void print_from(FILE *out, size_t column,
                                                             const char *format, va_list arguments)
{
    char *text = xvasprintf(format, arguments);
    char *line = text_printable(text);
    size_t width = terminal_width(out, NO_WRAP);
    print_wrapped(out, line, column, column, width == NO_WRAP ? width : MIN(width, WIDEST));
    free(line);
    free(text);
}

void print_labelled(FILE *out, const char *label, const char *format, ...)
{
    fprintf(out, "   %s%-*s%s", style(out, STYLE_DIM), MARGIN - 3, label, style(out, STYLE_PLAIN));
    va_list arguments;
    va_start(arguments, format);
    print_from(out, MARGIN, format, arguments);
    va_end(arguments);
}

void print_paragraph(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_from(out, 0, format, arguments);
    va_end(arguments);
}

void print_styled(FILE *out, enum style kind, const char *text)
{
    fputs(style(out, kind), out);
    print_text(out, text);
    fputs(style(out, STYLE_PLAIN), out);
}

/* What comes before a program's or a thread's entry is on every path, and tells nothing. */
static size_t first_own_name(const char *const *names, size_t depth)
{
    size_t first = 0;
    for (size_t i = 0; i < depth; i++)
        if (is_entry_point(names[i]))
            first = i;
    return first;
}

char *path_text(const char *const *names, size_t depth)
{
    size_t first = first_own_name(names, depth);
    char *text = xstrdup("");
    for (size_t i = first; i < depth; i++) {
        bool skips = i == first + ROOT_NAMES && depth - i > LEAF_NAMES + 1;
        if (skips)
            i = depth - LEAF_NAMES;
        char *name = name_fitted(names[i], WIDEST_NAME);
        char *longer = xasprintf("%s%s%s", text,
                                 skips       ? " > ... > "
                                 : i > first ? " > "
                                             : "",
                                 name);
        free(name);
        free(text);
        text = longer;
    }
    return text;
}

char *place_text(const char *file, uint32_t line)
{
    return *file && line ? xasprintf("%s:%u", short_file_name(file), line)
                         : xstrdup(short_file_name(file));
}
