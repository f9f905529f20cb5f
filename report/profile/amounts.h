/* Most changes repeat the amount of an earlier one, so they share it, and take 16 bytes for 40. */
#ifndef PROFILE_AMOUNTS_H
#define PROFILE_AMOUNTS_H

#include "report/base/arena.h"

#include <stdint.h>

/* An estimate. Exact figures have no variance. */
struct amount {
    double bytes, objects;
    double bytes_variance, objects_variance;
};

static inline void amount_add(struct amount *sum, const struct amount *part)
{
    sum->bytes += part->bytes;
    sum->objects += part->objects;
    sum->bytes_variance += part->bytes_variance;
    sum->objects_variance += part->objects_variance;
}

static inline void amount_add_scaled(struct amount *sum, const struct amount *part, double factor)
{
    amount_add(sum,
               &(struct amount){factor * part->bytes, factor * part->objects,
                                factor * part->bytes_variance, factor * part->objects_variance});
}

enum { RECENT_AMOUNT_BITS = 12 };

/* Only recent ones are shared, so those that never repeat cost no index. All zeros is empty. */
struct amounts {
    struct arena copies;
    const struct amount **recent; /* by their hash; may be freed and set to NULL at any time */
};

/* Returns an equal amount, which lives as long as `amounts`. */
static inline const struct amount *amounts_share(struct amounts *amounts, struct amount amount)
{
    if (!amounts->recent)
        amounts->recent = xcalloc(1 << RECENT_AMOUNT_BITS, sizeof *amounts->recent);
    uint64_t bytes, objects;
    memcpy(&bytes, &amount.bytes, sizeof bytes);
    memcpy(&objects, &amount.objects, sizeof objects);
    uint64_t hash = (bytes >> 20 ^ objects >> 32) * 0x9e3779b97f4a7c15ULL;
    const struct amount **slot = &amounts->recent[hash >> (64 - RECENT_AMOUNT_BITS)], *old = *slot;
    if (!old || old->bytes != amount.bytes || old->objects != amount.objects ||
        old->bytes_variance != amount.bytes_variance ||
        old->objects_variance != amount.objects_variance) {
        struct amount *copy = arena_allocate(&amounts->copies, sizeof *copy);
        *copy = amount;
        *slot = copy;
    }
    return *slot;
}

static inline void amounts_free(struct amounts *amounts)
{
    arena_free(&amounts->copies);
    free(amounts->recent);
    amounts->recent = NULL;
}

#endif
