/* The fields of the page's data, in a buffer that grows. app/payload.js reads them.
 *
 *   number    unsigned LEB128
 *   signed    rounded; twice its size, plus one if it is negative, as a number
 *   variance  0 for none, else its logarithm in small steps, as a number
 *   text      a number, then that many bytes */
#ifndef WEB_PACKER_H
#define WEB_PACKER_H

#include "report/base/array.h"

#include <jansson.h>
#include <stdint.h>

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

/* As a text. */
void pack_json(struct packer *out, const json_t *document);

/* A user's text as one line that cannot reorder its neighbours. NULL gives "". */
json_t *json_printable(const char *text);

#endif
