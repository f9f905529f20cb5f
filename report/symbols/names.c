#include "report/symbols/names.h"

#include "report/base/array.h"
#include "report/base/text.h"

#include <ctype.h>
#include <libiberty/demangle.h>

/* The demangler's stack use grows with the symbol, and its own limit refuses ordinary templates. */
enum { MANGLED_LIMIT = 16 * 1024 };

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* Rust's legacy symbols may hold dots, and end in "17h", sixteen hex digits and "E". */
static char *end_of_rust_hash(char *symbol)
{
    for (char *at = symbol; (at = strstr(at, "17h")); at++) {
        if (strspn(at + 3, "0123456789abcdef") == 16 && at[19] == 'E')
            return at + 20;
    }
    return NULL;
}

/* Other dots belong to the name, as in Go's "main.work". */
static bool is_clone_suffix(const char *suffix)
{
    static const char *const kinds[] = {".constprop.", ".isra.",   ".part.",        ".cold.",
                                        ".lto_priv.",  ".llvm.",   ".specialized.", ".localalias.",
                                        ".__uniq.",    "._omp_fn."};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (starts_with(suffix, kinds[i]))
            return true;
    }
    return isdigit((unsigned char)suffix[1]) || strcmp(suffix, ".cold") == 0 ||
           strcmp(suffix, ".localalias") == 0;
}

static void cut_suffixes(char *symbol)
{
    if (symbol[0] == '\0')
        return;
    *strchrnul(symbol + 1, '@') = '\0';
    char *hash_end = is_mangled(symbol) ? end_of_rust_hash(symbol) : NULL;
    char *dot = strchr(hash_end ? hash_end : symbol + 1, '.');
    if (dot && (is_mangled(symbol) || is_clone_suffix(dot)))
        *dot = '\0';
}

/* `at` is on an opening bracket. Returns what follows its partner. */
static const char *skip_group(const char *at, char open, char close)
{
    for (int depth = 0; *at; at++) {
        depth += (*at == open) - (*at == close);
        if (depth == 0)
            return at + 1;
    }
    return at;
}

static const char *skip_qualifiers(const char *at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++) {
        if (starts_with(at, qualifiers[i]))
            at += strlen(qualifiers[i]);
    }
    return at;
}

/* The length of a piece whose brackets are part of the name, or 0. */
static size_t verbatim_size(const char *at)
{
    static const char *const pieces[] = {
        ANONYMOUS_NAMESPACE, "operator()", "operator<=>", "operator<<",
        "operator>>",        "operator->", "operator<",   "operator>",
    };
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        if (at[0] == pieces[i][0] && starts_with(at, pieces[i]))
            return strlen(pieces[i]);
    }
    return 0;
}

/* Returns the demangler's spelling of what GCC or Clang spells otherwise, and moves past it. */
static const char *take_respelled(const char **cursor)
{
    static const struct {
        const char *from, *to;
    } types[] = {
        {"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
        {"long unsigned int", "unsigned long"},           {"long int", "long"},
        {"short unsigned int", "unsigned short"},         {"short int", "short"},
    };
    const char *at = *cursor;
    if (starts_with(at, "{lambda(") || starts_with(at, "<lambda(")) {
        *cursor = skip_group(at, *at, *at == '{' ? '}' : '>');
        return LAMBDA;
    }
    if (starts_with(at, "$_") && isdigit((unsigned char)at[2])) {
        *cursor = at + 2 + strspn(at + 2, "0123456789");
        return LAMBDA;
    }
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *from = types[i].from;
        if (at[0] == from[0] && starts_with(at, from) && !is_word_character(at[strlen(from)])) {
            *cursor = at + strlen(from);
            return types[i].to;
        }
    }
    return NULL;
}

char *plain_cpp_name(const char *name)
{
    /* Only "$_0" grows, to LAMBDA. */
    char *plain = xcalloc(strlen(name) + 1, 3), *out = plain;
    int template_depth = 0;
    for (const char *at = name; *at;) {
        bool starts_word = at == name || !is_word_character(at[-1]);
        size_t verbatim = starts_word ? verbatim_size(at) : 0;
        const char *respelled = starts_word ? take_respelled(&at) : NULL;
        if (respelled) {
            out = stpcpy(out, respelled);
        } else if (verbatim > 0) {
            out = mempcpy(out, at, verbatim);
            at += verbatim;
        } else if (starts_with(at, "[abi:")) {
            at = skip_group(at, '[', ']');
        } else if (*at == '(') {
            /* Among template arguments, a function's type keeps its parameters. */
            const char *end = skip_qualifiers(skip_group(at, '(', ')'));
            if (template_depth > 0 && !starts_with(end, "::"))
                *out++ = *at++;
            else
                at = end;
        } else {
            template_depth += (*at == '<') - (*at == '>');
            *out++ = *at++;
        }
    }
    return plain;
}

static char *demangle(const char *symbol)
{
    if (!is_mangled(symbol) || strlen(symbol) > MANGLED_LIMIT)
        return NULL;
    char *rust = rust_demangle(symbol, DMGL_NO_OPTS);
    if (rust)
        return rust;
    char *cpp = cplus_demangle_v3(symbol, DMGL_NO_RECURSE_LIMIT);
    char *plain = cpp ? plain_cpp_name(cpp) : NULL;
    free(cpp);
    return plain;
}

char *plain_name(const char *symbol)
{
    char *bare = xstrdup(symbol);
    cut_suffixes(bare);
    char *demangled = demangle(bare);
    if (!demangled)
        return bare;
    free(bare);
    return demangled;
}

bool demangles(const char *symbol)
{
    char *plain = is_mangled(symbol) ? plain_name(symbol) : NULL;
    bool known = plain && !is_mangled(plain);
    free(plain);
    return known;
}

bool has_internal_linkage(const char *symbol)
{
    /* GCC and Clang put an L before the name, after those of its namespaces. */
    char *at = (char *)symbol + strspn(symbol, "_ZN");
    for (size_t size; isdigit((unsigned char)*at); at += strnlen(at, size))
        size = strtoul(at, &at, 10);
    return *at == 'L' || strstr(symbol, "_GLOBAL__N_");
}
