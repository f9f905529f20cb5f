/* Finds the .eh_frame entry (an FDE, with its CIE) that covers an address. */
#ifndef PRELOAD_CFI_ENTRY_H
#define PRELOAD_CFI_ENTRY_H

#include "format/codec.h"

struct cfi_entry {
    uintptr_t start; /* of the function */
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_register;
    bool is_signal_frame;
    struct decoder initial_rules, rules;
};

bool cfi_find_entry(const void *index, uintptr_t address, struct cfi_entry *entry);

/* The sorted table of an .eh_frame_hdr, which may be NULL. It is empty if there is none. */
struct span cfi_index_rows(const void *index);

/* The entry that the index lists first, which is not read; or NULL. */
const void *cfi_first_entry(const void *index);

/* A little-endian number of up to 8 bytes. */
static inline uint64_t get_fixed(struct decoder *in, size_t size)
{
    uint64_t value = 0;
    if ((size_t)(in->end - in->at) < size) {
        in->failed = true;
        return 0;
    }
    memcpy(&value, in->at, size);
    in->at += size;
    return value;
}

/* Signed LEB128. */
static inline int64_t get_signed(struct decoder *in)
{
    const uint8_t *first = in->at;
    uint64_t value = get_number(in), bits = 7 * (in->at - first);
    if (bits > 0 && bits < 64 && (value >> (bits - 1)))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

#endif
