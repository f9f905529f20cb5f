/* Tells the user why frames have no names and what to do, in as few warnings as will do. */
#ifndef SYMBOLS_ADVICE_H
#define SYMBOLS_ADVICE_H

#include "report/symbols/binary.h"

/* What came of one module. */
struct module_result {
    const struct module *module;
    const struct binary *binary;
    size_t unnamed; /* addresses */
};

/* Reorders the results. */
void warn_of_missing_symbols(struct profile *profile, const struct locator *locator,
                             struct module_result *results, size_t count);

#endif
