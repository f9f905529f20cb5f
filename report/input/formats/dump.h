/* What the text dumps of jemalloc, gperftools and their kin share. They have up to three parts:
 *
 *   --- symbol            only after `jeprof --raw` or `pprof --raw`
 *   0x4005d0 outer--inlined
 *   ---
 *   --- heap
 *   HEADER                the format's own, and its records: counts and return addresses
 *   MAPPED_LIBRARIES:     or "--- Memory map: ---"
 *   /proc/PID/maps        or the short form, "START-END: PATH (@OFFSET) BUILD_ID"
 */
#ifndef INPUT_FORMATS_DUMP_H
#define INPUT_FORMATS_DUMP_H

#include "report/input/formats/mapping.h"

struct dump {
    struct builder *builder;
    struct lines lines;             /* the header and the records */
    ARRAY(struct mapping) mappings; /* in order of address */
    struct map symbol_index;        /* by address */
    ARRAY(uint32_t) symbols;        /* their locations */
    bool has_addresses;
};

/* Where the header would be: past any symbols, comments and warnings. */
const char *dump_header(const struct contents *contents);

/* Reads the symbols and the memory map. */
void dump_open(struct dump *dump, struct builder *builder, struct contents *contents);
void dump_close(struct dump *dump);

/* The location that the file itself gives an address. NONE if it gives none. */
void dump_add_symbol(struct dump *dump, uint64_t address, uint32_t location);
uint32_t dump_symbol(const struct dump *dump, uint64_t address);

/* Makes the builder's stack from return addresses, leaf first, less the allocator's own. Returns
 * false if there is anything else in the text. */
bool dump_set_stack(struct dump *dump, const char *addresses);

/* How many blocks were sampled, and their bytes. */
struct counts {
    double objects, bytes;
};

/* These move *text past what they read, and the blanks before it. */
bool take_literal(const char **text, const char *literal);
bool take_decimal(const char **text, double *number);
bool take_hexadecimal(const char **text, uint64_t *number);

/* Reads "OBJECTS: BYTES [OBJECTS: BYTES]". */
bool take_counts(const char **text, struct counts *live, struct counts *allocated);

/* Scales counts up by the chance of sampling a block of their mean size. Interval 0 is exact. */
struct amount unbiased(struct counts counts, double interval);

/* The same, cut to whole numbers as pprof does. For it, interval 1 is exact too. */
struct amount unbiased_whole(struct counts counts, double interval);

#endif
