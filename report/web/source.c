#include "report/web/source.h"

#include "report/base/file.h"
#include "report/base/text.h"
#include "report/web/packer.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CONTEXT_LINES = 2,
    LARGEST_SOURCE = 4 << 20,
    LONGEST_LINE = 240, /* a longer one is generated or minified */
    SHORTEST_KEY = 16,
};

static const char OMITTED[] = "\u2026";

static bool is_named_like_source(const char *path)
{
    static const char *const endings[] = {
        ".c",   ".h",   ".cc", ".cpp", ".cxx", ".hh",  ".hpp",  ".hxx", ".tcc",   ".inl",
        ".cu",  ".rs",  ".go", ".zig", ".d",   ".f90", ".F90",  ".f",   ".js",    ".mjs",
        ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".java", ".kt",  ".scala", ".swift"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (ends_with(path, endings[i]))
            return file_name_of(path)[0] != '.';
    }
    return false;
}

static bool is_small_regular_file(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size <= LARGEST_SOURCE;
}

/* Looks before it opens, since opening a device can have effects, and again afterwards. */
static bool read_source(const char *path, struct contents *contents)
{
    struct stat status;
    char *real = is_named_like_source(path) ? realpath(path, NULL) : NULL;
    bool fit = real && is_named_like_source(real) && stat(real, &status) == 0 &&
               is_small_regular_file(&status);
    int file = fit ? open(real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    free(real);
    if (file < 0)
        return false;
    struct error ignored;
    fit = fstat(file, &status) == 0 && is_small_regular_file(&status) &&
          read_descriptor(file, path, LARGEST_SOURCE, contents, &ignored);
    close(file);
    return fit && normalize_text(contents);
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

/* Looks for the last word of a name such as "ns::Type<T>::method", outside any brackets. */
static bool mentions(const char *text, size_t size, const char *function)
{
    const char *word = NULL;
    size_t word_size = 0;
    int nesting = 0;
    for (const char *at = function; *at; at++) {
        nesting += !!strchr("<({[", *at) - !!strchr(">)}]", *at);
        if (nesting != 0 || !is_word_byte(*at))
            continue;
        if (at == function || !is_word_byte(at[-1]))
            word = at;
        word_size = at + 1 - word;
    }
    return word && memmem(text, size, word, word_size);
}

/* The quote that ends a string, or the end of the line. */
static const char *string_end(const char *at, const char *closer)
{
    for (; *at && !starts_with(at, closer); at++)
        at += at[0] == '\\' && at[1];
    return at;
}

/* What a line starts inside of. */
struct lexer {
    const char *closer; /* of a string or a comment; NULL in code */
    bool has_lifetimes; /* Rust's, which are not strings */
    const char *line_comment;
};

/* The closer is as long as what opened it. */
static const char *opened_by(const struct lexer *lexer, const char *at, bool after_r)
{
    static const char *const quotes[] = {"\"\"\"", "\"", "`", "'"};
    if (starts_with(at, "/*"))
        return "*/";
    if (after_r && starts_with(at, "\"("))
        return ")\"";
    if (*at == '\'' && lexer->has_lifetimes && at[1] != '\\' && (!at[1] || at[2] != '\''))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        if (starts_with(at, quotes[i]))
            return quotes[i];
    }
    return NULL;
}

static void put(struct packer *out, const char *text)
{
    pack_bytes(out, text, strlen(text));
}

/* A long word with digits in it may be a key. Returns the word's size. */
static size_t mask_word(const char *word, struct packer *out)
{
    size_t size = 0, digits = 0;
    for (; is_word_byte(word[size]); size++)
        digits += !!isdigit((unsigned char)word[size]);
    if (size >= SHORTEST_KEY && digits >= 3)
        put(out, OMITTED);
    else
        pack_bytes(out, word, size);
    return size;
}

/* Keeps a line's code, and drops what its strings and comments say. */
static void mask_line(struct lexer *lexer, const char *line, struct packer *out)
{
    for (const char *at = line; *at;) {
        const char *closer = lexer->closer;
        if (closer) {
            const char *end = string_end(at, closer);
            put(out, end > at ? OMITTED : "");
            put(out, *end ? closer : "");
            at = *end ? end + strlen(closer) : end;
            lexer->closer = *end ? NULL : closer;
        } else if (starts_with(at, lexer->line_comment)) {
            break;
        } else if ((lexer->closer = opened_by(lexer, at, at > line && at[-1] == 'R'))) {
            pack_bytes(out, at, strlen(lexer->closer));
            at += strlen(lexer->closer);
        } else if (is_word_byte(*at)) {
            at += mask_word(at, out);
        } else if (*at == '\t') {
            put(out, "    ");
            at++;
        } else {
            pack_bytes(out, at++, 1);
        }
    }
    pack_bytes(out, "", 1);
}

/* Reads from the top, to know which lines lie inside a long string or comment. */
static json_t *masked_lines(char *text, const struct source_site *site, uint32_t first)
{
    bool is_fortran = tolower((unsigned char)strrchr(site->file, '.')[1]) == 'f';
    struct lexer lexer = {.has_lifetimes = ends_with(site->file, ".rs"),
                          .line_comment = is_fortran ? "!" : "//"};
    struct packer masked = {0};
    json_t *lines = json_array();
    for (uint64_t number = 1; text && number <= (uint64_t)site->line + CONTEXT_LINES; number++) {
        char *line = strsep(&text, "\n");
        bool too_long = strlen(line) > LONGEST_LINE;
        masked.count = 0;
        mask_line(&lexer, line, &masked);
        /* An apostrophe in a regular expression must not turn the rest of the file inside out. */
        bool continues = lexer.has_lifetimes || ends_with(line, "\\");
        if (lexer.closer && !continues && strchr("'\"", lexer.closer[0]) && !lexer.closer[1])
            lexer.closer = NULL;
        if (number >= first)
            json_array_append_new(lines, json_printable(too_long ? OMITTED : (char *)masked.items));
    }
    array_free(&masked);
    return lines;
}

/* The size of the text up to the end of a line, or 0 if it has no such line. */
static size_t size_through(const char *text, uint32_t line)
{
    const char *end = text;
    for (uint32_t number = 1; number <= line; number++) {
        if (!*end)
            return 0;
        end = strchrnul(end, '\n');
        end += *end == '\n';
    }
    return end - text;
}

json_t *quote_source(const struct source_site *site)
{
    struct contents source = {0};
    json_t *quotation = NULL;
    if (read_source(site->file, &source) &&
        mentions(source.bytes, size_through(source.bytes, site->line), site->function)) {
        uint32_t first = site->line > CONTEXT_LINES ? site->line - CONTEXT_LINES : 1;
        quotation = json_pack("{s:I, s:o}", "first", (json_int_t)first, "lines",
                              masked_lines(source.bytes, site, first));
    }
    free(source.bytes);
    return quotation;
}
