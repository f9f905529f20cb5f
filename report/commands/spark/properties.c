#include "report/commands/spark/properties.h"

#include "report/base/file.h"
#include "report/base/memstream.h"
#include "report/base/text.h"

#include <stdlib.h>
#include <sys/stat.h>

#define BLANKS " \t\f"

enum { PROPERTIES_LIMIT = 16 << 20, UNICODE_DIGITS = 4 };

/* `at` follows the backslash. Returns what follows the escape. */
static const char *put_escape(FILE *out, const char *at)
{
    static const char letters[] = "tnrf", meanings[] = "\t\n\r\f";
    if (*at == '\n')
        return at + 1 + strspn(at + 1, BLANKS);
    if (*at == 'u' && strspn(at + 1, "0123456789abcdefABCDEF") >= UNICODE_DIGITS) {
        char digits[UNICODE_DIGITS + 1] = "", bytes[UTF8_MAX_SIZE];
        memcpy(digits, at + 1, UNICODE_DIGITS);
        fwrite(bytes, 1, utf8_put(bytes, strtoul(digits, NULL, 16)), out);
        return at + 1 + UNICODE_DIGITS;
    }
    if (!*at)
        return at;
    const char *letter = strchr(letters, *at);
    fputc(letter ? meanings[letter - letters] : *at, out);
    return at + 1;
}

/* Takes text up to one of `ends` that is not escaped. The caller frees it. */
static char *take_until(const char **text, const char *ends)
{
    char *taken;
    size_t size;
    FILE *out = xopen_memstream(&taken, &size);
    while (!strchr(ends, **text)) {
        if (**text == '\\')
            *text = put_escape(out, *text + 1);
        else
            fputc(*(*text)++, out);
    }
    fclose(out);
    while (size > 0 && strchr(BLANKS, taken[size - 1]))
        taken[--size] = '\0';
    return taken;
}

static void skip_blanks(const char **text)
{
    for (*text += strspn(*text, BLANKS); starts_with(*text, "\\\n");)
        *text += 2 + strspn(*text + 2, BLANKS);
}

void read_properties(const char *path,
                     void (*set)(void *context, const char *key, const char *value), void *context)
{
    struct stat status;
    struct contents contents;
    /* What was read from a pipe would be lost to Spark. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !read_text_file(path, PROPERTIES_LIMIT, &contents, &(struct error){0}))
        return;
    for (const char *at = contents.bytes; *(at += strspn(at, BLANKS "\n"));) {
        if (*at == '#' || *at == '!') {
            at = strchrnul(at, '\n');
            continue;
        }
        char *key = take_until(&at, BLANKS "=:\n");
        skip_blanks(&at);
        at += *at == '=' || *at == ':';
        skip_blanks(&at);
        char *value = take_until(&at, "\n");
        set(context, key, value);
        free(key);
        free(value);
    }
    free(contents.bytes);
}
