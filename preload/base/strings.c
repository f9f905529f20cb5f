/* The library's own copies of what it and zlib use of <string.h>. They are hidden, and bound when
 * the library is linked. libc's names could lead to a sanitizer's interceptor that has not started,
 * or to the program's own versions. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t chunk __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t word __attribute__((aligned(1), may_alias));

/* Forwards, and right also when `to` lies below `from` and they overlap. */
static void copy_up(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size >= sizeof(chunk)) {
        size_t last = size - sizeof(chunk);
        chunk tail = *(const chunk *)(from + last);
        for (size_t at = 0; at < last; at += sizeof(chunk))
            *(chunk *)(to + at) = *(const chunk *)(from + at);
        *(chunk *)(to + last) = tail;
    } else if (size >= sizeof(word)) {
        word head = *(const word *)from, tail = *(const word *)(from + size - sizeof(word));
        *(word *)to = head;
        *(word *)(to + size - sizeof(word)) = tail;
    } else {
        for (size_t at = 0; at < size; at++)
            to[at] = from[at];
    }
}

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
    for (; size >= sizeof(chunk); size -= sizeof(chunk))
        *(chunk *)(out + size - sizeof(chunk)) = *(const chunk *)(in + size - sizeof(chunk));
    while (size-- > 0)
        out[size] = in[size];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    uint8_t *out = to;
    for (; size >= sizeof(chunk); size -= sizeof(chunk), out += sizeof(chunk))
        *(chunk *)out = (chunk){0} + (uint8_t)byte;
    while (size-- > 0)
        *out++ = (uint8_t)byte;
    return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
    const uint8_t *a = left, *b = right;
    for (; size >= sizeof(word) && *(const word *)a == *(const word *)b; size -= sizeof(word))
        a += sizeof(word), b += sizeof(word);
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

char *strstr(const char *text, const char *part)
{
    for (size_t size = strlen(part); strncmp(text, part, size) != 0; text++) {
        if (!*text)
            return NULL;
    }
    return (char *)text;
}
