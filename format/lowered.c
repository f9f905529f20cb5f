#include "format/lowered.h"

#include "format/javascript.h"

#include <string.h>

/* Code is read backwards here: each of these takes from the end of the span. */
static void drop_blanks(struct span *code)
{
    while (code->size > 0 && (uint8_t)code->start[code->size - 1] <= ' ')
        code->size--;
}

static bool drop(struct span *code, const char *token)
{
    drop_blanks(code);
    size_t size = strlen(token);
    if (size > code->size || memcmp(code->start + code->size - size, token, size) != 0)
        return false;
    if (size < code->size && is_identifier_part(token[0]) &&
        is_identifier_part(code->start[code->size - size - 1]))
        return false;
    code->size -= size;
    return true;
}

/* Empty if it may begin before the span does. */
static struct span drop_identifier(struct span *code)
{
    drop_blanks(code);
    size_t end = code->size;
    while (code->size > 0 && is_identifier_part(code->start[code->size - 1]))
        code->size--;
    return (struct span){code->start + code->size, code->size > 0 ? end - code->size : 0};
}

/* Up to and with the parenthesis that is open at the end. */
static bool drop_list(struct span *code)
{
    for (int depth = 1; code->size > 0;) {
        char last = code->start[--code->size];
        depth += (last == ')') - (last == '(');
        if (depth == 0)
            return true;
    }
    return false;
}

static struct span kept_name(struct span before, struct span after)
{
    drop(&before, "*");
    drop(&before, "function");
    drop(&before, "async");
    const char *at = after.start, *end = at + after.size;
    if (!drop(&before, "__name(") || at == end || *at++ != ',')
        return span_of("");
    at += at < end && *at == ' ';
    if (at == end || *at++ != '"')
        return span_of("");
    const char *quote = memchr(at, '"', end - at);
    return (struct span){at, quote ? quote - at : 0};
}

/* Leaves the code before the parameters of the async function whose body this generator is. */
static bool drop_async_wrapping(struct span *code, bool *is_arrow)
{
    if (!drop(code, "*") || !drop(code, "function") || !drop_list(code) ||
        !(drop(code, "__awaiter") || drop(code, "__async") || drop(code, "_async_to_generator") ||
          drop(code, "_asyncToGenerator")))
        return false;
    if (drop(code, "."))
        drop_identifier(code);
    *is_arrow = drop(code, "=>");
    if (!*is_arrow && !(drop(code, "return") && drop(code, "{")))
        return false;
    return drop(code, ")") ? drop_list(code) : drop_identifier(code).size > 0;
}

/* esbuild escapes what is not ASCII, as \xF6 or \u4E2D. */
static void copy_name(char *name, struct span text)
{
    const char *full = name + LOWERED_CONTEXT - LONGEST_CHARACTER;
    for (const char *at = text.start, *end = at + text.size; at < end && name < full;) {
        int digits = end - at < 2 || at[0] != '\\' ? 0 : at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : 0;
        if (digits == 0 || end - at < 2 + digits) {
            *name++ = *at++;
            continue;
        }
        name += put_escaped_unit(name, at + 2, digits);
        at += 2 + digits;
    }
    *name = '\0';
}

size_t lowered_function(struct span before, struct span after, char name[static LOWERED_CONTEXT])
{
    struct span code = before;
    bool is_arrow;
    if (!drop_async_wrapping(&code, &is_arrow)) {
        copy_name(name, kept_name(before, after));
        return 0;
    }
    size_t distance = 0;
    for (size_t i = code.size; i < before.size; i++)
        distance += (before.start[i] & 0xc0) != 0x80;
    bool is_named = true;
    if (is_arrow || drop(&code, "function")) {
        drop(&code, "__name(");
        is_named = drop(&code, "=") || drop(&code, ":");
    }
    copy_name(name, is_named ? drop_identifier(&code) : span_of(""));
    return distance;
}
