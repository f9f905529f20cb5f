/* The plain name of a function in DWARF: the same for each of its copies, inlined or not. */
#ifndef SYMBOLS_DWARF_NAMES_H
#define SYMBOLS_DWARF_NAMES_H

#include "report/base/strings.h"

#include <elfutils/libdw.h>

/* Set `strings` and zero the rest. */
struct dwarf_names {
    struct strings *strings;
    struct map declarations; /* those already named, beside `names` */
    ARRAY(const char *) names;
    struct map parents; /* those whose children were listed, beside `child_lists` */
    ARRAY(struct child_list) child_lists;
};

/* Returns NULL for a function that has no name. The result belongs to `strings`. */
const char *dwarf_function_name(struct dwarf_names *names, Dwarf_Die *function);

void dwarf_names_free(struct dwarf_names *names);

#endif
