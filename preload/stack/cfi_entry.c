#include "preload/stack/cfi_entry.h"

/* How a pointer is stored: its format in the low bits, and what it is relative to above them. */
enum {
    ENCODING_FORMAT = 0x0f,
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_uleb128 = 0x01,
    DW_EH_PE_udata2 = 0x02,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_udata8 = 0x04,
    DW_EH_PE_sleb128 = 0x09,
    DW_EH_PE_sdata2 = 0x0a,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_sdata8 = 0x0c,
    ENCODING_APPLICATION = 0x70,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_datarel = 0x30,
};

enum { INDEX_VERSION = 1, INDEX_HEADER_LIMIT = 32 };

struct index_row {
    int32_t start, entry;
};

static uint64_t get_encoded(struct decoder *in, unsigned encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_uleb128:
        return get_number(in);
    case DW_EH_PE_sleb128:
        return get_signed(in);
    case DW_EH_PE_udata2:
        return get_fixed(in, 2);
    case DW_EH_PE_sdata2:
        return (int16_t)get_fixed(in, 2);
    case DW_EH_PE_udata4:
        return get_fixed(in, 4);
    case DW_EH_PE_sdata4:
        return (int32_t)get_fixed(in, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return get_fixed(in, 8);
    default:
        in->failed = true;
        return 0;
    }
}

static uintptr_t get_pointer(struct decoder *in, unsigned encoding)
{
    uintptr_t base = (encoding & ENCODING_APPLICATION) == DW_EH_PE_pcrel ? (uintptr_t)in->at : 0;
    return base + get_encoded(in, encoding);
}

struct span cfi_index_rows(const void *index)
{
    /* Linkers write the sorted table in this one encoding, or leave it out. */
    const uint8_t *header = index;
    if (!header || header[0] != INDEX_VERSION || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return (struct span){0};
    struct decoder in = decoder_of(header + 4, INDEX_HEADER_LIMIT);
    get_encoded(&in, header[1]);
    size_t count = get_encoded(&in, header[2]);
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

static bool read_cie(const uint8_t *item, struct cfi_entry *entry,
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

    *augmentation = (struct augmentation){*letters == 'z', DW_EH_PE_absptr};
    struct span extra = augmentation->has_data ? get_text(&in) : span_of("");
    struct decoder data = decoder_of(extra.start, extra.size);
    for (; *letters; letters++) {
        if (*letters == 'R')
            augmentation->pointer_encoding = get_fixed(&data, 1);
        else if (*letters == 'P')
            get_encoded(&data, get_fixed(&data, 1));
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
    uint32_t cie_pointer = get_fixed(&in, 4);
    struct augmentation augmentation;
    *entry = (struct cfi_entry){0};
    if (cie_pointer == 0 || !read_cie(here - cie_pointer, entry, &augmentation))
        return false;

    entry->start = get_pointer(&in, augmentation.pointer_encoding);
    uint64_t size = get_encoded(&in, augmentation.pointer_encoding);
    if (augmentation.has_data)
        get_text(&in);
    entry->rules = in;
    return !in.failed && address - entry->start < size;
}
