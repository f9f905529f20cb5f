/* Tells the user why frames have no names and what to do, in as few warnings as will do. */
#ifndef SYMBOLS_ADVICE_H
#define SYMBOLS_ADVICE_H

#include "report/symbols/binary.h"

/* What came of one module. */
struct outcome {
    const struct module *module;
    const struct binary *binary;
    size_t unnamed; /* addresses */
};

/* Reorders the outcomes. */
void advise(struct profile *profile, const struct locator *locator, struct outcome *outcomes,
            size_t count);

#endif
