/* Knows the entry points of glibc's malloc, jemalloc, tcmalloc and mimalloc by their symbols. */
#ifndef ATTACH_ALLOCATORS_H
#define ATTACH_ALLOCATORS_H

#include "report/attach/gates.h"
#include "report/base/error.h"
#include "report/symbols/symbol_table.h"

/* Whether a module defines malloc, or has one of those allocators under other names. */
bool has_allocator(const struct symbol_table *table);

/* Whether a function with this name is an allocator's, as far as the name tells. */
bool is_allocator_code(const char *name);

/* The allocator in an executable. Its name is "" if it is not one of the three: the compiler may
 * have inlined a malloc of the program's own, or have relied on the registers that it spares. */
struct linked_allocator find_linked_allocator(const struct symbol_table *table);

/* Reads a module's bytes, by their address with the bias. */
typedef bool code_reader(const void *source, uint64_t address, void *bytes, size_t size);

struct module_code {
    const struct symbol_table *functions;
    uint64_t bias;
    code_reader *read;
    const void *source;
};

/* Hooks each entry point, those that free first. Fails if any cannot be hooked. */
bool hook_allocator(struct area *area, struct module_code module, struct error *error);

#endif
