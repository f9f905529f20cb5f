/* A binary's function symbols: its full table, or else its exported ones and MiniDebugInfo. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include "report/profile/profile.h"
#include "report/symbols/addresses.h"
#include "report/symbols/elf_file.h"

struct symbol {
    uint64_t start, size;
    size_t name, file; /* offsets into the table's names; `file` is a local symbol's STT_FILE */
    uint32_t copy;     /* how many earlier files have that name too */
    uint8_t binding;   /* STB_LOCAL, STB_GLOBAL or STB_WEAK */
    bool hidden;
};

/* All zeros is an empty one. */
struct symbol_table {
    ARRAY(struct symbol) symbols; /* by address, and of those at one address the best first */
    ARRAY(char) names;
    struct map externals; /* their names, once they are needed */
};

/* The table does not need the file afterwards. */
void symbol_table_read(struct symbol_table *table, const struct elf_file *file);
void symbol_table_free(struct symbol_table *table);

/* Its name, and as much of its place as a symbol tells. The texts will belong to `strings`. */
struct function symbol_function(struct symbol_table *table, const struct symbol *symbol,
                                struct strings *strings);

/* Returns, for each address, the best symbol whose extent holds it, or NULL. The caller frees it.
 */
const struct symbol **symbol_table_find(const struct symbol_table *table,
                                        struct addresses addresses);

static inline const char *symbol_name(const struct symbol_table *table, const struct symbol *symbol)
{
    return table->names.items + symbol->name;
}

#endif
