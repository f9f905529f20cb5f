/* A binary's function symbols: its full table, or else its exported ones and MiniDebugInfo. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include "report/base/array.h"
#include "report/symbols/addresses.h"
#include "report/symbols/elf_file.h"

struct symbol {
    uint64_t start, size;
    size_t name; /* an offset into the table's names */
    bool exported;
};

/* All zeros is an empty one. */
struct symbol_table {
    ARRAY(struct symbol) symbols;
    ARRAY(char) names;
};

/* The table does not need the file afterwards. */
void symbol_table_read(struct symbol_table *table, const struct elf_file *file);
void symbol_table_free(struct symbol_table *table);

/* Returns, for each address, the symbol whose extent holds it, or NULL. The caller frees it. */
const struct symbol **symbol_table_find(const struct symbol_table *table,
                                        struct addresses addresses);

static inline const char *symbol_name(const struct symbol_table *table, const struct symbol *symbol)
{
    return table->names.items + symbol->name;
}

#endif
