#include "report/symbols/icf.h"

#include "report/base/memstream.h"
#include "report/base/text.h"
#include "report/symbols/names.h"

enum { MOST_NAMES = 4 };

/* Whether it is only a library's other name for a function, as "__strdup" and "fopen64" are. */
static bool is_alias(const struct symbol *symbol, const char *name)
{
    return !is_mangled(name) && (symbol->binding == STB_WEAK || starts_with(name, "__") ||
                                 starts_with(name, "_IO_") || strchr(name, '@'));
}

/* Static namesakes count as two, but not the copies of one header's function. */
static void add_name(struct strings *names, const struct function *first, struct function other)
{
    bool namesake = other.name == first->name && first->linkage == LINKAGE_INTERNAL &&
                    other.linkage == LINKAGE_INTERNAL && first->file && other.file &&
                    strcmp(file_name_of(first->file), file_name_of(other.file)) != 0;
    char *placed = namesake ? xasprintf("%s of %s", other.name, file_name_of(other.file)) : NULL;
    if (other.name)
        strings_add(names, placed ?: other.name);
    free(placed);
}

static void add_symbols(struct folding *folding, const struct symbol *best,
                        const struct function *function, struct strings *names)
{
    struct symbol_table *table = folding->symbols;
    for (const struct symbol *symbol = best;
         symbol <= array_last(&table->symbols) && symbol->start == best->start; symbol++) {
        if (symbol == best || !is_alias(symbol, symbol_name(table, symbol)))
            add_name(names, function, symbol_function(table, symbol, folding->strings));
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static const char *joined(const struct strings *names, struct strings *strings)
{
    ARRAY(const char *) sorted = {0};
    array_each(name, &names->map.keys)
        array_push(&sorted, name->bytes);
    array_sort(&sorted, compare_names);
    char *text;
    size_t size;
    FILE *out = xopen_memstream(&text, &size);
    for (size_t i = 0; i < sorted.count && i < MOST_NAMES; i++)
        fprintf(out, "%s%s", i ? " or " : "", sorted.items[i]);
    if (sorted.count > MOST_NAMES)
        fprintf(out, " or %zu more with the same code", sorted.count - MOST_NAMES);
    fclose(out);
    const char *kept = strings_add(strings, text);
    free(text);
    array_free(&sorted);
    return kept;
}

bool name_folded_code(struct folding *folding, uint64_t address, const struct symbol *symbol,
                      struct function *function)
{
    /* DWARF may spell a name otherwise than its symbol does, so the two lists are never mixed. */
    struct strings claimed = {0}, linked = {0};
    const struct claim *claims = folding->claims.all.items;
    for (size_t *i = &folding->next_claim;
         *i < folding->claims.all.count && claims[*i].address <= address; ++*i)
        add_name(&claimed, function, claims[*i].function);
    if (symbol)
        add_symbols(folding, symbol, function, &linked);
    struct strings *names = claimed.map.keys.count > linked.map.keys.count ? &claimed : &linked;
    bool folded = names->map.keys.count > 1;
    if (folded)
        function->name = joined(names, folding->strings);
    strings_free(&claimed);
    strings_free(&linked);
    return folded;
}
