/* The fields of the page's data, in a buffer that grows. app/payload.js reads them.
 *
 *   number    unsigned LEB128
 *   signed    rounded; twice its size, plus one if it is negative, as a number
 *   variance  0 for none, else its logarithm in small steps, as a number
 *   text      a number, then that many bytes */
#ifndef WEB_PACKER_H
#define WEB_PACKER_H

#include "format/codec.h"
#include "report/base/array.h"

#include <jansson.h>
#include <math.h>

/* All zeros is an empty one. Free it with array_free(). */
struct packer {
    uint8_t *items;
    size_t count, capacity;
};

void pack_number(struct packer *out, uint64_t value);
void pack_signed(struct packer *out, double value);
void pack_variance(struct packer *out, double variance);
void pack_bytes(struct packer *out, const void *bytes, size_t size);
void pack_text(struct packer *out, const struct packer *text);

/* Inserts what could not be packed until the rest had been. It must not be empty. */
void pack_before(struct packer *out, size_t place, const struct packer *head);

/* For millions of fields: makes room for so many, and returns where to encode them. Each encoder
 * returns its end, from which the caller sets `count`. */
static inline uint8_t *pack_room(struct packer *out, size_t fields)
{
    array_reserve(out, out->count + fields * NUMBER_MAX_SIZE);
    return out->items + out->count;
}

static inline uint8_t *encode_signed(uint8_t *at, double value)
{
    uint64_t size = fabs(value) < 0x1p62 ? (int64_t)(2 * fabs(value) + 1) >> 1 : 1LL << 62;
    return encode_number(at, 2 * size + (value < 0));
}

uint64_t variance_steps(double variance);

static inline uint8_t *encode_variance(uint8_t *at, double variance)
{
    return encode_number(at, variance > 0 ? variance_steps(variance) : 0);
}

/* As a text. */
void pack_json(struct packer *out, const json_t *document);

/* A user's text as one line that cannot reorder its neighbours. NULL gives "". */
json_t *json_printable(const char *text);

#endif
