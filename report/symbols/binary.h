/* All that is known of one module's code: its symbols and its debug information, together. */
#ifndef SYMBOLS_BINARY_H
#define SYMBOLS_BINARY_H

#include "report/symbols/debug_info.h"
#include "report/symbols/locate.h"
#include "report/symbols/symbol_table.h"

struct binary {
    bool found;
    bool stripped; /* it has no full symbol table, and no debug file has one for it */
    bool has_unreadable_dwarf, linked_by_gold;
    struct module_files files; /* closed by now, but they tell what went wrong */
    ARRAY(GElf_Phdr) segments;
    bool takes_file_offsets;
    struct symbol_table symbols;
    struct debug_info *debug_info; /* or NULL */
    struct strings strings;
    struct map resolved; /* the addresses so far, beside `places` */
    ARRAY(struct index_range) places;
    struct source_frames frames;
};

/* Never NULL: a binary that was not found names nothing. */
struct binary *binary_open(struct locator *locator, const struct module *module);
void binary_close(struct binary *binary);

/* Resolves those of the addresses that are new to it. */
void binary_resolve(struct binary *binary, struct addresses addresses);

/* The frames of a resolved address, innermost first; there is at least one. The last may lack a
 * function. They move when more addresses are resolved. */
const struct source_frame *binary_frames(const struct binary *binary, uint64_t address,
                                         size_t *count);

#endif
