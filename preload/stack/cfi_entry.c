#include "preload/stack/cfi_entry.h"

/* How a pointer is stored: a form in the low bits, and what it is relative to above them. */
enum {
    FORM_MASK = 0x0f,
    FORM_WORD = 0x00,
    FORM_ULEB = 0x01,
    FORM_U16 = 0x02,
    FORM_U32 = 0x03,
    FORM_U64 = 0x04,
    FORM_SLEB = 0x09,
    FORM_S16 = 0x0a,
    FORM_S32 = 0x0b,
    FORM_S64 = 0x0c,
    RELATIVE_MASK = 0x70,
    RELATIVE_TO_ITSELF = 0x10,
    RELATIVE_TO_INDEX = 0x30,
};

enum { INDEX_VERSION = 1, INDEX_HEADER_LIMIT = 32 };

struct index_row {
    int32_t start, entry;
};

static uint64_t get_form(struct decoder *in, unsigned encoding)
{
    switch (encoding & FORM_MASK) {
    case FORM_ULEB:
        return get_number(in);
    case FORM_SLEB:
        return get_signed(in);
    case FORM_U16:
        return get_fixed(in, 2);
    case FORM_S16:
        return (int16_t)get_fixed(in, 2);
    case FORM_U32:
        return get_fixed(in, 4);
    case FORM_S32:
        return (int32_t)get_fixed(in, 4);
    case FORM_WORD:
    case FORM_U64:
    case FORM_S64:
        return get_fixed(in, 8);
    default:
        in->failed = true;
        return 0;
    }
}

static uintptr_t get_pointer(struct decoder *in, unsigned encoding)
{
    uintptr_t base = (encoding & RELATIVE_MASK) == RELATIVE_TO_ITSELF ? (uintptr_t)in->at : 0;
    return base + get_form(in, encoding);
}

struct span cfi_index_rows(const void *index)
{
    /* Linkers write the sorted table in this one encoding, or leave it out. */
    const uint8_t *header = index;
    if (!header || header[0] != INDEX_VERSION || header[3] != (RELATIVE_TO_INDEX | FORM_S32))
        return (struct span){0};
    struct decoder in = decoder_of(header + 4, INDEX_HEADER_LIMIT);
    get_form(&in, header[1]);
    size_t count = get_form(&in, header[2]);
    return (struct span){(const char *)in.at, in.failed ? 0 : count * sizeof(struct index_row)};
}

const void *cfi_first_entry(const void *index)
{
    struct span table = cfi_index_rows(index);
    return table.size ? (const char *)index + ((const struct index_row *)table.start)->entry : NULL;
}

/* The last entry that starts at or before the address, or NULL. */
static const uint8_t *search_index(const uint8_t *index, uintptr_t address)
{
    struct span table = cfi_index_rows(index);
    const struct index_row *rows = (const struct index_row *)table.start;
    size_t low = 0, high = table.size / sizeof *rows;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rows[middle].start <= (intptr_t)(address - (uintptr_t)index))
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + rows[low - 1].entry : NULL;
}

/* The bytes after a length. The 64-bit form is not used in .eh_frame. */
static struct decoder contents_of(const uint8_t *item)
{
    uint32_t length;
    memcpy(&length, item, sizeof length);
    return decoder_of(item + sizeof length, length == UINT32_MAX ? 0 : length);
}

struct augmentation {
    bool has_data;
    unsigned pointer_encoding;
};

static bool read_common_part(const uint8_t *item, struct cfi_entry *entry,
                             struct augmentation *augmentation)
{
    struct decoder in = contents_of(item);
    uint32_t id = get_fixed(&in, 4), version = get_fixed(&in, 1);
    const char *letters = (const char *)in.at;
    while (get_fixed(&in, 1) != 0) {
    }
    if (in.failed || id != 0 || (version != 1 && version != 3) || (*letters && *letters != 'z'))
        return false;
    entry->code_factor = get_number(&in);
    entry->data_factor = get_signed(&in);
    entry->return_register = version == 1 ? get_fixed(&in, 1) : get_number(&in);

    *augmentation = (struct augmentation){*letters == 'z', FORM_WORD};
    struct span extra = augmentation->has_data ? get_text(&in) : span_of("");
    struct decoder data = decoder_of(extra.start, extra.size);
    for (; *letters; letters++) {
        if (*letters == 'R')
            augmentation->pointer_encoding = get_fixed(&data, 1);
        else if (*letters == 'P')
            get_form(&data, get_fixed(&data, 1));
        else if (*letters == 'L')
            get_fixed(&data, 1);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
    }
    entry->initial_rules = in;
    return !in.failed && !data.failed;
}

bool cfi_find_entry(const void *index, uintptr_t address, struct cfi_entry *entry)
{
    const uint8_t *item = search_index(index, address);
    if (!item)
        return false;
    struct decoder in = contents_of(item);
    const uint8_t *here = in.at;
    uint32_t distance_back = get_fixed(&in, 4);
    struct augmentation augmentation;
    *entry = (struct cfi_entry){0};
    if (distance_back == 0 || !read_common_part(here - distance_back, entry, &augmentation))
        return false;

    entry->start = get_pointer(&in, augmentation.pointer_encoding);
    uint64_t size = get_form(&in, augmentation.pointer_encoding);
    if (augmentation.has_data)
        get_text(&in);
    entry->rules = in;
    return !in.failed && address - entry->start < size;
}
