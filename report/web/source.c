#include "report/web/source.h"

#include "report/base/file.h"
#include "report/base/text.h"
#include "report/web/mask.h"
#include "report/web/packer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CONTEXT_LINES = 2, LARGEST_SOURCE = 4 << 20 };

static bool is_named_like_source(const char *path)
{
    static const char *const endings[] = {
        ".c",  ".h",   ".cc",  ".cpp", ".cxx",  ".hh",  ".hpp",   ".hxx",   ".tcc", ".inl", ".cu",
        ".rs", ".go",  ".zig", ".d",   ".f90",  ".F90", ".f",     ".js",    ".mjs", ".cjs", ".jsx",
        ".ts", ".mts", ".cts", ".tsx", ".java", ".kt",  ".scala", ".swift", ".py"};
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

/* Reads from the top, to know which lines lie inside a long string or comment. */
static json_t *masked_lines(char *text, const struct source_site *site, uint32_t first)
{
    struct masker masker = masker_for(site->file);
    json_t *lines = json_array();
    for (uint64_t number = 1; text && number <= (uint64_t)site->line + CONTEXT_LINES; number++) {
        const char *masked = mask_line(&masker, strsep(&text, "\n"));
        if (number >= first)
            json_array_append_new(lines, json_printable(masked));
    }
    masker_free(&masker);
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
