#include "report/web/packer.h"

#include "format/codec.h"
#include "report/base/text.h"

#include <math.h>

enum { VARIANCE_STEPS = 1024, VARIANCE_FLOOR = -16 };

void pack_number(struct packer *out, uint64_t value)
{
    array_reserve(out, out->count + NUMBER_MAX_SIZE);
    struct encoder end = encoder_of(out->items + out->count, NUMBER_MAX_SIZE);
    put_number(&end, value);
    out->count = end.at - out->items;
}

void pack_signed(struct packer *out, double value)
{
    uint64_t size = fabs(value) < 0x1p62 ? (uint64_t)(2 * fabs(value) + 1) / 2 : 1ULL << 62;
    pack_number(out, 2 * size + (value < 0));
}

void pack_variance(struct packer *out, double variance)
{
    double steps =
        variance > 0 ? (log2(fmin(variance, 0x1p126)) - VARIANCE_FLOOR) * VARIANCE_STEPS : 0;
    pack_number(out, steps > 0 ? lround(steps) : 0);
}

void pack_bytes(struct packer *out, const void *bytes, size_t size)
{
    array_reserve(out, out->count + size);
    if (size > 0)
        memcpy(out->items + out->count, bytes, size);
    out->count += size;
}

void pack_text(struct packer *out, const struct packer *text)
{
    pack_number(out, text->count);
    pack_bytes(out, text->items, text->count);
}

static int pack_json_piece(const char *bytes, size_t size, void *out)
{
    pack_bytes(out, bytes, size);
    return 0;
}

void pack_json(struct packer *out, const json_t *document)
{
    struct packer text = {0};
    json_dump_callback(document, pack_json_piece, &text, JSON_COMPACT | JSON_REAL_PRECISION(14));
    pack_text(out, &text);
    array_free(&text);
}

json_t *json_printable(const char *text)
{
    char *printable = text_printable(text ? text : "");
    json_t *string = json_string_nocheck(printable);
    free(printable);
    return string;
}
