#include "report/web/mask.h"

#include "report/base/text.h"

#include <strings.h>

enum {
    LONGEST_LINE = 240, /* a longer one is generated or minified */
    SHORTEST_KEY = 16,
    FEWEST_KEY_DIGITS = 3,
    LONGEST_DELIMITER = 16, /* of a raw string in C++ */
};

static const char OMITTED[] = "\u2026";

struct syntax {
    const char *suffix;
    const char *line_comment;
    const char *line_string;   /* starts a string that the line's end closes */
    const char *raw_quotes;    /* those of ", ' and ` within which a backslash is plain */
    const char *comment_marks; /* make a comment of a line that starts with one */
    bool is_rust;              /* which has lifetimes, and whose plain strings go on over lines */
    bool is_python;            /* which has strings in three apostrophes */
};

struct masker masker_for(const char *path)
{
    static const struct syntax usual = {.line_comment = "//"};
    static const struct syntax others[] = {
        {".rs", "//", .is_rust = true},
        {".py", "#", .is_python = true},
        {".go", "//", .raw_quotes = "`"},
        {".d", "//", .raw_quotes = "`"},
        {".zig", "//", .line_string = "\\\\"},
        {".f90", "!", .raw_quotes = "\"'"},
        {".f", "!", .raw_quotes = "\"'", .comment_marks = "Cc*"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strcasecmp(strrchr(path, '.') ?: "", others[i].suffix) == 0)
            return (struct masker){.syntax = &others[i]};
    }
    return (struct masker){.syntax = &usual};
}

void masker_free(struct masker *masker)
{
    array_free(&masker->line);
}

static void keep(struct masker *masker, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        array_push(&masker->line, text[i]);
}

static void put(struct masker *masker, const char *text)
{
    keep(masker, text, strlen(text));
}

/* These open a string or comment if one starts at `at`, and return the size of its opener, or 0. */

/* R"name( ... )name" in C++, and r##" ... "## in Rust. `at` is at the letter. */
static size_t open_raw_string(struct masker *masker, const char *at)
{
    char *closer = masker->closer;
    masker->is_raw = true;
    if (starts_with(at, "R\"") && !masker->syntax->is_python) {
        int name = (int)strcspn(at + 2, "( )\\");
        if (name <= LONGEST_DELIMITER && at[2 + name] == '(')
            return 1 + snprintf(closer, LONGEST_CLOSER, ")%.*s\"", name, at + 2);
    } else if (masker->syntax->is_rust && *at == 'r') {
        int hashes = (int)strspn(at + 1, "#");
        if (at[1 + hashes] == '"')
            return 1 + snprintf(closer, LONGEST_CLOSER, "\"%.*s", hashes, at + 1);
    }
    return 0;
}

static size_t open_quotation(struct masker *masker, const char *at)
{
    static const struct {
        const char *opener, *closer;
    } pairs[] = {{"/*", "*/"}, {"\"\"\"", "\"\"\""}, {"\"", "\""}, {"`", "`"}, {"'", "'"}};
    const struct syntax *syntax = masker->syntax;
    bool is_lifetime = syntax->is_rust && *at == '\'' && at[1] != '\\' && (!at[1] || at[2] != '\'');
    if (syntax->is_python && starts_with(at, "'''")) {
        masker->is_raw = false;
        return snprintf(masker->closer, LONGEST_CLOSER, "'''");
    }
    for (size_t i = 0; !is_lifetime && i < COUNT_OF(pairs); i++) {
        if (starts_with(at, pairs[i].opener)) {
            masker->is_raw = *at == '/' || strchr(syntax->raw_quotes ?: "", *at);
            return snprintf(masker->closer, LONGEST_CLOSER, "%s", pairs[i].closer);
        }
    }
    return 0;
}

/* These take one piece of a line, and return what follows it. */

static const char *take_quoted(struct masker *masker, const char *start)
{
    const char *at = start;
    for (; *at && !starts_with(at, masker->closer); at++)
        at += !masker->is_raw && at[0] == '\\' && at[1];
    put(masker, at > start ? OMITTED : "");
    if (!*at)
        return at;
    put(masker, masker->closer);
    at += strlen(masker->closer);
    masker->closer[0] = '\0';
    return at;
}

/* A word may end in the prefix of a raw string, and a number may hold apostrophes: 1'000. */
static const char *take_word(struct masker *masker, const char *word)
{
    bool is_number = isdigit((unsigned char)*word);
    size_t size = 0, digits = 0;
    for (; is_word_byte(word[size]) ||
           (is_number && word[size] == '\'' && isxdigit((unsigned char)word[size + 1]));
         size++)
        digits += !!isdigit((unsigned char)word[size]);
    size_t opener = open_raw_string(masker, word + size - 1);
    size += opener > 0 ? opener - 1 : 0;
    if (size >= SHORTEST_KEY && digits >= FEWEST_KEY_DIGITS)
        put(masker, OMITTED);
    else
        keep(masker, word, size);
    return word + size;
}

static const char *take_code(struct masker *masker, const char *at)
{
    const struct syntax *syntax = masker->syntax;
    if (starts_with(at, syntax->line_comment) ||
        (syntax->line_string && starts_with(at, syntax->line_string)))
        return strchr(at, '\0');
    if (is_word_byte(*at))
        return take_word(masker, at);
    size_t size = open_quotation(masker, at) ?: 1;
    if (*at == '\t')
        put(masker, "    ");
    else
        keep(masker, at, size);
    return at + size;
}

const char *mask_line(struct masker *masker, const char *line)
{
    const struct syntax *syntax = masker->syntax;
    masker->line.count = 0;
    if (!*line || strchr(syntax->comment_marks ?: "", *line))
        return "";
    for (const char *at = line; *at;)
        at = masker->closer[0] ? take_quoted(masker, at) : take_code(masker, at);
    array_push(&masker->line, '\0');

    /* An apostrophe in a regular expression must not turn the rest of the file inside out.
     * A backslash continues a string in C, and an ampersand in Fortran. */
    bool is_plain_string = strcmp(masker->closer, "\"") == 0 || strcmp(masker->closer, "'") == 0;
    bool continues = syntax->is_rust || ends_with(line, "\\") || ends_with(line, "&");
    if (is_plain_string && !continues)
        masker->closer[0] = '\0';
    return strlen(line) > LONGEST_LINE ? OMITTED : masker->line.items;
}
