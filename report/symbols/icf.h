/* Identical code folding: a linker's --icf, GCC's -fipa-icf and LLVM's MergeFunctions give several
 * functions one address. A stack cannot say which was called, so the frame gets all their names. */
#ifndef SYMBOLS_ICF_H
#define SYMBOLS_ICF_H

#include "report/symbols/debug_info.h"
#include "report/symbols/symbol_table.h"

struct folding {
    struct symbol_table *symbols;
    struct strings *strings;
    struct claims claims;
    size_t next_claim;
};

/* If other functions share the code of this one, renames it "a or b" and returns true. `symbol` is
 * the best one at the address, or NULL. Ask about addresses in ascending order. */
bool name_folded_code(struct folding *folding, uint64_t address, const struct symbol *symbol,
                      struct function *function);

#endif
