#include "report/holders/v8/code_words.h"

#include <ctype.h>

enum { LONGEST_WORD = 80 };

void mark_word(struct js_heap *heap, const char *word, size_t size)
{
    uint32_t name = size <= LONGEST_WORD ? map_find(&heap->names, word, size) : MAP_ABSENT;
    if (name != MAP_ABSENT && size > 0)
        heap->name_is_code.items[name] = true;
}

static bool is_letter(unsigned char byte)
{
    return isalnum(byte) || byte == '_' || byte == '$' || byte == '#' || byte >= 0x80;
}

static const char *past(const char *at, const char *end, const char *mark)
{
    const char *found = memmem(at, end - at, mark, strlen(mark));
    return found ? found + strlen(mark) : end;
}

/* A quote in a regular expression is taken for a string too, so none goes past its line. */
static const char *take_string(struct js_heap *heap, const char *quote, const char *end)
{
    const char *at = quote + 1;
    while (at < end && *at != *quote && *at != '\n')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    if (at == end || *at != *quote)
        return at;
    mark_word(heap, quote + 1, at - quote - 1);
    return at + 1;
}

void mark_words_of_source(struct js_heap *heap, const char *source, size_t size)
{
    for (const char *at = source, *end = source + size; at < end;) {
        const char *start = at++;
        if (is_letter(*start)) {
            while (at < end && is_letter(*at))
                at++;
            if (!isdigit((unsigned char)*start))
                mark_word(heap, start, at - start);
        } else if (*start == '"' || *start == '\'') {
            at = take_string(heap, start, end);
        } else if (*start == '\\' && at < end) {
            at++;
        } else if (*start == '/' && at < end && (*at == '/' || *at == '*')) {
            at = past(at + 1, end, *at == '/' ? "\n" : "*/");
        }
    }
}
