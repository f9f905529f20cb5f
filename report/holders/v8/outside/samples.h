/* What the library knows, if it is in the process: which stack allocated each sampled object, and
 * each sampled block of malloc, which may be a Buffer's bytes. */
#ifndef HOLDERS_V8_SAMPLES_H
#define HOLDERS_V8_SAMPLES_H

#include "report/holders/v8/outside/copy.h"

struct found_sample {
    uint64_t value; /* an object, or the address of a block */
    uint64_t bytes;
    uint32_t stack;
};

struct found_samples {
    const struct target *target;
    uint64_t object_beacon, block_beacon; /* their addresses, or 0 */
    ARRAY(struct found_sample) objects, blocks;
};

/* Gives the hook that copies them. */
struct copy_hook look_for_samples(struct found_samples *samples, const struct modules *modules);

/* Until this is called, an object's value is the address of its handle. */
void resolve_handles(struct found_samples *samples, const struct heap_copy *copy);
void found_samples_free(struct found_samples *samples);

#endif
