/* The library's own copies of what it and zlib use of <string.h>. They are hidden, and bound when
 * the library is linked. libc's names could lead to a sanitizer's interceptor that has not started,
 * or to the program's own versions. */
#include "preload/base/copy.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

void *memcpy(void *to, const void *from, size_t size)
{
    copy_up(to, from, size);
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    uint8_t *out = to;
    const uint8_t *in = from;
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        copy_up(out, in, size);
        return to;
    }
    for (; size >= sizeof(any_chunk); size -= sizeof(any_chunk))
        *(any_chunk *)(out + size - sizeof(any_chunk)) =
            *(const any_chunk *)(in + size - sizeof(any_chunk));
    while (size-- > 0)
        out[size] = in[size];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    uint8_t *out = to;
    for (; size >= sizeof(any_chunk); size -= sizeof(any_chunk), out += sizeof(any_chunk))
        *(any_chunk *)out = (any_chunk){0} + (uint8_t)byte;
    while (size-- > 0)
        *out++ = (uint8_t)byte;
    return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
    const uint8_t *a = left, *b = right;
    for (; size >= sizeof(any_word) && *(const any_word *)a == *(const any_word *)b;
         size -= sizeof(any_word))
        a += sizeof(any_word), b += sizeof(any_word);
    for (; size > 0 && *a == *b; size--)
        a++, b++;
    return size > 0 ? *a - *b : 0;
}

void *memchr(const void *bytes, int byte, size_t size)
{
    for (const uint8_t *at = bytes; size > 0; size--, at++) {
        if (*at == (uint8_t)byte)
            return (void *)at;
    }
    return NULL;
}

void *memrchr(const void *bytes, int byte, size_t size)
{
    for (const uint8_t *start = bytes; size > 0; size--) {
        if (start[size - 1] == (uint8_t)byte)
            return (void *)(start + size - 1);
    }
    return NULL;
}

size_t strnlen(const char *text, size_t limit)
{
    size_t size = 0;
    while (size < limit && text[size])
        size++;
    return size;
}

size_t strlen(const char *text)
{
    const char *end = text;
    while (*end)
        end++;
    return end - text;
}

int strncmp(const char *left, const char *right, size_t limit)
{
    for (; limit > 0 && *left && *left == *right; limit--)
        left++, right++;
    return limit > 0 ? (uint8_t)*left - (uint8_t)*right : 0;
}

int strcmp(const char *left, const char *right)
{
    return strncmp(left, right, SIZE_MAX);
}

char *strchr(const char *text, int letter)
{
    while (*text && *text != (char)letter)
        text++;
    return *text == (char)letter ? (char *)text : NULL;
}

char *strrchr(const char *text, int letter)
{
    return memrchr(text, letter, strlen(text) + 1);
}

static size_t span(const char *text, const char *letters, bool are_wanted)
{
    size_t size = 0;
    while (text[size] && (strchr(letters, text[size]) != NULL) == are_wanted)
        size++;
    return size;
}

size_t strspn(const char *text, const char *letters)
{
    return span(text, letters, true);
}

size_t strcspn(const char *text, const char *letters)
{
    return span(text, letters, false);
}

char *strpbrk(const char *text, const char *letters)
{
    text += strcspn(text, letters);
    return *text ? (char *)text : NULL;
}

/* Whether any byte of the comparison's result is set. */
static bool is_any_set(any_chunk comparison)
{
    typedef uint64_t halves __attribute__((vector_size(sizeof(any_chunk))));
    return ((halves)comparison)[0] | ((halves)comparison)[1];
}

/* Skips whole chunks in which the part's first two letters do not meet. */
void *memmem(const void *bytes, size_t size, const void *part, size_t part_size)
{
    const uint8_t *at = bytes, *end = at + size, *wanted = part;
    while ((size_t)(end - at) >= part_size) {
        if (part_size > 1 && (size_t)(end - at) > sizeof(any_chunk) &&
            !is_any_set((*(const any_chunk *)at == wanted[0]) &
                        (*(const any_chunk *)(at + 1) == wanted[1]))) {
            at += sizeof(any_chunk);
            continue;
        }
        if (memcmp(at, wanted, part_size) == 0)
            return (void *)at;
        at++;
    }
    return NULL;
}

char *strstr(const char *text, const char *part)
{
    return memmem(text, strlen(text), part, strlen(part));
}
