/* jemalloc 5's extents, found by their shape, since its library is stripped or linked in.
 *
 * A radix tree of two levels maps each page to the record of its extent. The root is a variable.
 *
 *   an entry of a leaf   [ size class: 16 bits | record's address | is a slab: 1 bit ]
 *   a record             [ bits | address | size | ... | from byte 64, a bit for each free region ]
 */
#ifndef HOLDERS_JEMALLOC_H
#define HOLDERS_JEMALLOC_H

#include "report/holders/allocators/heap.h"

enum { RECORD_ADDRESS = 8, RECORD_SIZE = 16, RECORD_BITMAP = 64, RECORD_ALIGNMENT = 64 };

struct extent {
    uint64_t address; /* a large block may start a little way into its first page */
    uint64_t record;
    unsigned size_class;
    bool is_slab;
};

struct extents {
    ARRAY(struct extent) all; /* in order of address; free ones too */
    struct ranges leaves;
    const struct loaded *module; /* NULL if there is no jemalloc */
    unsigned page_bits;          /* of the pages that it was built for */
};

/* Works on a draft too. */
void extents_find(struct extents *extents, const struct image *image,
                  const struct modules *modules);
void extents_free(struct extents *extents);

#endif
