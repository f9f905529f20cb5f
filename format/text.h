/* Builds a string in a fixed buffer, for code that may run inside malloc, where stdio takes too
 * much stack. The string is always terminated. What does not fit is dropped. */
#ifndef FORMAT_TEXT_H
#define FORMAT_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct fixed_text {
    char *start;
    size_t size, capacity;
    bool cut;
};

static inline struct fixed_text fixed_text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct fixed_text){buffer, 0, capacity, false};
}

static inline void append_sized(struct fixed_text *text, const char *more, size_t size)
{
    if (size >= text->capacity - text->size) {
        size = text->capacity - text->size - 1;
        text->cut = true;
    }
    memcpy(text->start + text->size, more, size);
    text->size += size;
    text->start[text->size] = '\0';
}

static inline void append(struct fixed_text *text, const char *more)
{
    append_sized(text, more, strlen(more));
}

static inline void append_number(struct fixed_text *text, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    append_sized(text, first, digits + sizeof digits - first);
}

/* Returns what follows the prefix, or NULL if the text does not start with it. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

/* `words` has a space before and after each. The text need not be terminated. */
static inline bool is_among_words(const char *text, size_t size, const char *words)
{
    for (const char *at = words; size > 0 && *text && (at = strchr(at + 1, *text));) {
        if (at[-1] == ' ' && strncmp(at, text, size) == 0 && at[size] == ' ')
            return !memchr(text, ' ', size);
    }
    return false;
}

/* Reads decimal digits and steps past them. No digits give 0, and too many UINT64_MAX. */
static inline uint64_t scan_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, **text - '0', &number))
            number = UINT64_MAX;
    }
    return number;
}

static inline const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#endif
