/* What a module's DWARF declares: its variables by address, functions by address and types by name.
 */
#ifndef HOLDERS_DECLARATIONS_H
#define HOLDERS_DECLARATIONS_H

#include "report/holders/names/modules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* These open the module and read its DWARF when first called. They return false if it has none, or
 * none for this. Places are as for module_symbol(). *start is the variable's or function's own. */
bool declaration_at(struct modules *modules, struct loaded *module, enum symbol_kind kind,
                    uint64_t place, Dwarf_Die *die, uint64_t *start);
bool declared_type(struct modules *modules, struct loaded *module, const char *qualified_name,
                   Dwarf_Die *die);

/* Before modules_free(). */
void declarations_free(struct modules *modules);

/* "outer::inner::name". The caller frees it. NULL if it has no name. */
char *qualified_name(Dwarf_Die *die);

/* With the folder that it was compiled in. NULL if it is not known. */
const char *declared_file(struct strings *strings, Dwarf_Die *die);

bool die_refers_to(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* 0 if it is not known. */
uint64_t type_size(Dwarf_Die *type);

static inline bool is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

#define each_child(child, parent) \
    for (int end_ = dwarf_child(parent, child); end_ == 0; end_ = dwarf_siblingof(child, child))

#endif
