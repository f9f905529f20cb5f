/* What the fuzzers of cores and of heaps share. */
#ifndef TESTS_FUZZ_HOLDERS_H
#define TESTS_FUZZ_HOLDERS_H

#include "report/holders/native/native.h"
#include "report/output/results/holders.h"
#include "tests/fuzz/fuzz.h"

/* Whatever the memory holds, each byte is counted once. */
static inline void check_holders(const struct holders *holders)
{
    uint64_t sum = 0;
    array_each(holder, &holders->all)
        sum += holder->parent == NO_HOLDER ? holder->retained : 0;
    CHECK(sum == holders->total);
    FILE *nowhere = fopen("/dev/null", "w");
    print_holders(nowhere, holders, 0);
    json_print(nowhere, holders_json(holders, 0));
    fclose(nowhere);
}

static inline void check_holders_of(struct target *target)
{
    struct holders holders = {0};
    struct error error;
    if (find_native_holders(&holders, target, &(struct native_options){0}, &error))
        check_holders(&holders);
    holders_free(&holders);
}

#endif
