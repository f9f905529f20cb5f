/* Finds the functions that the optimizer inlined at an address. V8's own sampler leaves them out,
 * and so charges a small, hot function's allocations to its caller. */
#ifndef PRELOAD_V8_INLINING_H
#define PRELOAD_V8_INLINING_H

#include "preload/base/table.h"
#include "preload/runtime/v8/objects.h"

enum { INLINING_LIMIT = 11 };

/* One isolate's. All zeros is an empty one. */
struct call_sites {
    struct table by_address;
    tagged instructions_map; /* 0 until one is seen */
};

struct point {
    uintptr_t address; /* inside a call, or in the code that fills in some new room */
    size_t room_size;  /* 0 for a call */
};

struct call_site {
    uint64_t key;
    tagged outer; /* if the code is optimized, and so no other function's; else 0 */
    tagged inlined[INLINING_LIMIT]; /* innermost first, up to a 0 */
};

/* `outer` is the function whose frame it is. The result lasts until the next call, and is NULL if
 * there is no memory. */
const struct call_site *call_site_at(struct reader *reader, struct call_sites *sites,
                                     struct point point, tagged outer);

/* NULL for one that call_site_at has not been asked about. */
const struct call_site *call_site_known(const struct call_sites *sites, uintptr_t address);

/* At a full collection, the only kind that moves or frees code. */
void call_sites_clear(struct call_sites *sites);

#endif
