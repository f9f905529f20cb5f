#include "report/base/text.h"

#include "report/base/memory.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <wchar.h>

enum { LONGEST_WHOLE_NAME = 60 };

uint32_t utf8_take(const char **text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    size_t size = __builtin_clz(~((uint32_t)bytes[0] << 24));
    if (size < 2 || size > UTF8_MAX_SIZE)
        return REPLACEMENT_CHARACTER;
    uint32_t character = bytes[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < least[size] || character > 0x10ffff || is_surrogate)
        return REPLACEMENT_CHARACTER;
    *text += size - 1;
    return character;
}

size_t utf8_put(char out[UTF8_MAX_SIZE], uint32_t character)
{
    size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(size == 1 ? character : 0xff00 >> size | character);
    return size;
}

static uint32_t utf8_take_printable(const char **text)
{
    uint32_t c = utf8_take(text);
    bool is_control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool is_bidi_or_separator = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return is_control || is_bidi_or_separator || c == 0xfffe || c == 0xffff ? REPLACEMENT_CHARACTER
                                                                            : c;
}

static char *transcode(const char *text, uint32_t (*take)(const char **))
{
    /* At worst each byte becomes the three of U+FFFD. */
    char *result = xreallocarray(NULL, strlen(text) + 1, 3), *out = result;
    while (*text)
        out += utf8_put(out, take(&text));
    *out = '\0';
    return result;
}

char *text_valid_utf8(const char *text)
{
    return transcode(text, utf8_take);
}

char *text_printable(const char *text)
{
    return transcode(text, utf8_take_printable);
}

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Output is UTF-8 whatever the user's locale is, so widths must not depend on it either. */
static size_t character_width(uint32_t character)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (character < 0x80)
        return 1;
    pthread_once(&once, load_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)character);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += character_width(utf8_take_printable(&text));
    return width;
}

char *text_fitted(const char *text, size_t width)
{
    size_t left = text_width(text);
    if (left <= width)
        return text_printable(text);
    size_t dots = width < 3 ? width : 3;
    size_t tail = (width - dots) / 2, head = width - dots - tail;
    char *result = xreallocarray(NULL, strlen(text) + 2, 3), *out = result;
    for (size_t column = 0; *text;) {
        uint32_t character = utf8_take_printable(&text);
        size_t columns = character_width(character);
        column += columns;
        if (column <= head || left <= tail) {
            out += utf8_put(out, character);
        } else {
            out = mempcpy(out, "...", dots);
            dots = 0;
        }
        left -= columns;
    }
    *out = '\0';
    return result;
}

char *name_fitted(const char *name, size_t width)
{
    static const char abi_namespace[] = "__cxx11::";
    size_t whole = text_width(name);
    if (whole <= width && whole <= LONGEST_WHOLE_NAME)
        return text_printable(name);
    char *shorter = xstrdup(name), *out = shorter;
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        if (starts_with(at, abi_namespace)) {
            at += strlen(abi_namespace) - 1;
            continue;
        }
        /* A bracket that opens a name is Rust's <Type as Trait>, or Python's <locals>. */
        bool opens = *at == '<' && (depth > 0 || (at > name && !strchr(":.", at[-1])));
        depth -= depth > 0 && *at == '>' && at[-1] != '-';
        if (depth == 0)
            *out++ = *at;
        depth += opens;
    }
    *out = '\0';
    /* Unbalanced, it was operator< or the like. */
    char *fitted = text_fitted(depth == 0 ? shorter : name, width);
    free(shorter);
    return fitted;
}

static size_t print_up_to(FILE *out, const char *text, const char *end)
{
    size_t width = 0;
    while (text < end) {
        char bytes[UTF8_MAX_SIZE];
        uint32_t character = utf8_take_printable(&text);
        if (out)
            fwrite(bytes, 1, utf8_put(bytes, character), out);
        width += character_width(character);
    }
    return width;
}

void print_text(FILE *out, const char *text)
{
    print_up_to(out, text, strchr(text, '\0'));
}

void print_wrapped(FILE *out, const char *text, size_t column, size_t indent, size_t width)
{
    for (bool line_is_empty = true; *text;) {
        size_t spaces = strspn(text, " ");
        const char *word = text + spaces, *end = word + strcspn(word, " \n");
        if (!line_is_empty && column + spaces + print_up_to(NULL, word, end) > width) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
            text = word;
        }
        column += print_up_to(out, text, end);
        line_is_empty = *end == '\n';
        text = end + line_is_empty;
        if (line_is_empty && *text) {
            fprintf(out, "\n%*s", *text == '\n' ? 0 : (int)indent, "");
            column = indent;
        }
    }
    fputc('\n', out);
}

void normalize_path(char *path)
{
    char *out = path;
    for (const char *in = path; *in;) {
        char *parent =
            starts_with(in, "/../") ? memrchr(path, '/', out - path + (out == path)) : NULL;
        if (parent && out - parent == 3 && starts_with(parent, "/.."))
            parent = NULL;
        if (parent || starts_with(in, "/./") || starts_with(in, "//")) {
            out = parent ?: out;
            in = strchr(in + 1, '/');
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

char *shell_quoted(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && word[strspn(word, plain)] == '\0')
        return xstrdup(word);
    char *result = xcalloc(strlen(word) + 1, 4), *out = result;
    *out++ = '\'';
    for (; *word; word++) {
        if (*word == '\'')
            out = stpcpy(out, "'\\'");
        *out++ = *word;
    }
    *out = '\'';
    return result;
}
