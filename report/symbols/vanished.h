/* When GCC folds a static function into its twin and then inlines that, no symbol is left, and
 * every call is described as the twin's. What remains is the DIE of an inlined function that has no
 * instance, with the same types of result, parameters and variables as the twin. */
#ifndef SYMBOLS_VANISHED_H
#define SYMBOLS_VANISHED_H

#include "report/symbols/dwarf_names.h"

/* Those of one unit. All zeros is one that has not been searched. Free `functions`. */
struct vanished {
    bool searched;
    ARRAY(struct shaped_die) functions;
};

/* The name of an inlined call, and those of the functions that vanished into it: "a or b". */
const char *name_with_vanished(struct vanished *vanished, struct dwarf_names *names,
                               Dwarf_Die *call);

#endif
