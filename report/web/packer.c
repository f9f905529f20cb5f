#include "report/web/packer.h"

#include "report/base/text.h"

enum { VARIANCE_STEPS = 1024, VARIANCE_FLOOR = -16 };

uint64_t variance_steps(double variance)
{
    double steps = (log2(fmin(variance, 0x1p126)) - VARIANCE_FLOOR) * VARIANCE_STEPS;
    return steps > 0 ? lround(steps) : 0;
}

void pack_number(struct packer *out, uint64_t value)
{
    out->count = encode_number(pack_room(out, 1), value) - out->items;
}

void pack_signed(struct packer *out, double value)
{
    out->count = encode_signed(pack_room(out, 1), value) - out->items;
}

void pack_variance(struct packer *out, double variance)
{
    out->count = encode_variance(pack_room(out, 1), variance) - out->items;
}

void pack_bytes(struct packer *out, const void *bytes, size_t size)
{
    array_reserve(out, out->count + size);
    if (size > 0)
        memcpy(out->items + out->count, bytes, size);
    out->count += size;
}

void pack_before(struct packer *out, size_t place, const struct packer *head)
{
    array_reserve(out, out->count + head->count);
    memmove(out->items + place + head->count, out->items + place, out->count - place);
    memcpy(out->items + place, head->items, head->count);
    out->count += head->count;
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
