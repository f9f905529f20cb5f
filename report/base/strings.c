#include "report/base/strings.h"

const char *strings_format(struct strings *strings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    const char *kept = strings_add(strings, text);
    free(text);
    return kept;
}
