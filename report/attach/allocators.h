/* Knows the entry points of glibc's malloc, jemalloc, tcmalloc and mimalloc by their symbols. */
#ifndef ATTACH_ALLOCATORS_H
#define ATTACH_ALLOCATORS_H

#include "format/hooks.h"
#include "report/symbols/symbol_table.h"

/* NULL if there is none. */
const struct symbol *function_named(const struct symbol_table *table, const char *name);

/* Whether a module defines malloc, or has one of those allocators under other names. */
bool has_allocator(const struct symbol_table *table);

/* Whether a function with this name is an allocator's, as far as the name tells. */
bool is_allocator_code(const char *name);

/* The allocator in an executable. Its name is "" if it is not one of the three: the compiler may
 * have inlined a malloc of the program's own, or have relied on the registers that it spares. */
struct linked_allocator find_linked_allocator(const struct symbol_table *table);

struct entry_point {
    const struct symbol *symbol;
    enum hook_kind kind;
};

typedef ARRAY(struct entry_point) entry_points;

/* Each once, whatever names it has. The caller frees the list. */
entry_points find_entry_points(const struct symbol_table *table);

#endif
