#include "report/holders/v8/code_words.h"

#include "format/lowered.h"

#include <ctype.h>
#include <sys/param.h>

enum { LONGEST_WORD = 80 };

struct scanner {
    const char *at, *end;
    struct span last_word;
    char previous;   /* the first character of the last token */
    uint64_t braces; /* a bit for each open bracket, the innermost lowest: whether it is a brace */
};

void mark_word(struct js_heap *heap, struct span word, enum spelling spelling)
{
    uint32_t name =
        word.size <= LONGEST_WORD ? map_find(&heap->names, word.start, word.size) : MAP_ABSENT;
    if (name != MAP_ABSENT && word.size > 0)
        heap->spellings.items[name] = MAX(heap->spellings.items[name], spelling);
}

static const char *past(const char *at, const char *end, const char *mark)
{
    const char *found = memmem(at, end - at, mark, strlen(mark));
    return found ? found + strlen(mark) : end;
}

/* Takes blanks, and then one of these characters. */
static bool take_one_of(struct scanner *scanner, const char *characters)
{
    while (scanner->at < scanner->end && isspace((unsigned char)*scanner->at))
        scanner->at++;
    bool is_there = scanner->at < scanner->end && *scanner->at && strchr(characters, *scanner->at);
    scanner->at += is_there;
    return is_there;
}

static bool takes_assignment(struct scanner *scanner)
{
    while (take_one_of(scanner, "?|&+"))
        continue;
    return take_one_of(scanner, "=") && !take_one_of(scanner, "=");
}

static bool follows_word(const struct scanner *scanner, const char *word)
{
    return scanner->last_word.size == strlen(word) &&
           memcmp(scanner->last_word.start, word, strlen(word)) == 0;
}

/* Whether the token that was just taken is set as a key:
 *
 *   { key: 1 }   { key }   a.key = 1   a['key'] = 1   Symbol('key')   defineProperty(a, 'key', {
 */
static bool is_key(struct scanner ahead, bool is_string)
{
    if ((ahead.braces & 1) && (ahead.previous == '{' || ahead.previous == ','))
        return take_one_of(&ahead, is_string ? ":" : ":,}");
    if (!is_string)
        return ahead.previous == '.' && takes_assignment(&ahead);
    if (ahead.previous == '[')
        return take_one_of(&ahead, "]") && takes_assignment(&ahead);
    if (ahead.previous == '(')
        return follows_word(&ahead, "Symbol") || follows_word(&ahead, "for");
    return ahead.previous == ',' && take_one_of(&ahead, ",") && take_one_of(&ahead, "{");
}

/* A quote in a regular expression is taken for a string too, so none goes past its line. */
static void take_string(struct js_heap *heap, struct scanner *scanner, const char *quote)
{
    const char *at = quote + 1, *end = scanner->end;
    while (at < end && *at != *quote && *at != '\n')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    bool is_closed = at < end && *at == *quote;
    scanner->at = at + is_closed;
    if (is_closed)
        mark_word(heap, (struct span){quote + 1, at - quote - 1},
                  is_key(*scanner, true) ? SPELLED_AS_KEY : SPELLED_AS_WORD);
}

static void take_word(struct js_heap *heap, struct scanner *scanner, const char *start)
{
    while (scanner->at < scanner->end && is_identifier_part(*scanner->at))
        scanner->at++;
    scanner->last_word = (struct span){start, scanner->at - start};
    if (!isdigit((unsigned char)*start))
        mark_word(heap, scanner->last_word,
                  is_key(*scanner, false) ? SPELLED_AS_KEY : SPELLED_AS_WORD);
}

void mark_words_of_source(struct js_heap *heap, const char *source, size_t size)
{
    for (struct scanner scanner = {source, .end = source + size}; scanner.at < scanner.end;) {
        const char *start = scanner.at++;
        char first = *start, second = (char)(scanner.at < scanner.end ? *scanner.at : '\0');
        if (first == '/' && (second == '/' || second == '*')) {
            scanner.at = past(scanner.at + 1, scanner.end, second == '/' ? "\n" : "*/");
            continue;
        }
        if (is_identifier_part(first))
            take_word(heap, &scanner, start);
        else if (first == '"' || first == '\'')
            take_string(heap, &scanner, start);
        else if (first == '\\')
            scanner.at += second != '\0';
        else if (first == '{' || first == '(' || first == '[')
            scanner.braces = scanner.braces << 1 | (first == '{');
        else if (first == '}' || first == ')' || first == ']')
            scanner.braces >>= 1;
        if (!isspace((unsigned char)first))
            scanner.previous = first;
    }
}
