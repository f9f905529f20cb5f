#include "report/holders/allocators/jemalloc.h"

#include "report/symbols/addresses.h"

#include <sys/param.h>

enum { ADDRESS_BITS = 48, SMALLEST_ROOT = 512 << 10, ENTRIES_TRIED = 4 };

static uint64_t leaf_entries(unsigned page_bits)
{
    return 1ULL << (ADDRESS_BITS - page_bits + 1) / 2;
}

/* Only the entry for an extent's first page gives an extent. The smallest class is always in slabs,
 * so a plain pointer is no entry. */
static bool extent_of(const struct image *image, uint64_t entry, uint64_t index, unsigned page_bits,
                      struct extent *extent)
{
    uint64_t record = rounddown(untagged(entry), RECORD_ALIGNMENT);
    *extent = (struct extent){image_word(image, record + RECORD_ADDRESS), record,
                              (unsigned)(entry >> ADDRESS_BITS), entry & 1};
    return extent->size_class <= UINT8_MAX && (extent->size_class > 0 || extent->is_slab) &&
           extent->address != 0 && extent->address < ADDRESS_LIMIT &&
           (extent->address >> page_bits) % leaf_entries(page_bits) == index;
}

static struct range leaf_range(uint64_t leaf, unsigned page_bits)
{
    return (struct range){leaf, leaf + 8 * leaf_entries(page_bits)};
}

/* An extent may begin in the leaf before, so the first entries need not all lead back to theirs. */
static bool is_leaf(const struct image *image, uint64_t leaf, unsigned page_bits)
{
    const struct mapping *mapping = target_mapping(image->target, leaf);
    struct range range = leaf_range(leaf, page_bits);
    if (leaf % RECORD_ALIGNMENT || !mapping || mapping->path[0] || range.end > mapping->end)
        return false;
    uint64_t last = 0;
    int tried = 0;
    for (struct words at = words_of(image, range); tried < ENTRIES_TRIED && words_next(&at);) {
        struct extent extent;
        if (!at.value || at.value == last || !filter_has(&image->filter, at.value))
            continue;
        if (extent_of(image, at.value, (at.address - leaf) / 8, page_bits, &extent) &&
            target_mapping(image->target, extent.address))
            return true;
        last = at.value;
        tried++;
    }
    return false;
}

static void find_leaves(struct extents *extents, const struct image *image,
                        const struct loaded *module)
{
    static const unsigned page_sizes[] = {12, 16, 14};
    array_each(data, &module->data) {
        if (data->end - data->start < SMALLEST_ROOT)
            continue;
        for (struct words at = words_of(image, *data); words_next(&at);) {
            for (size_t i = 0; i < COUNT_OF(page_sizes) && at.value % RECORD_ALIGNMENT == 0; i++) {
                unsigned bits = page_sizes[i];
                if ((extents->page_bits && bits != extents->page_bits) ||
                    !is_leaf(image, at.value, bits))
                    continue;
                extents->page_bits = bits;
                extents->module = extents->module ?: module;
                array_push(&extents->leaves, leaf_range(at.value, bits));
            }
        }
    }
}

void extents_find(struct extents *extents, const struct image *image, const struct modules *modules)
{
    *extents = (struct extents){0};
    array_each(module, &modules->all)
        find_leaves(extents, image, module);
    array_sort(&extents->leaves, compare_addresses);
    uint64_t end = 0;
    array_each(leaf, &extents->leaves) {
        if (leaf->start < end)
            continue;
        end = leaf->end;
        for (struct words at = words_of(image, *leaf); words_next(&at);) {
            struct extent extent;
            if (extent_of(image, at.value, (at.address - leaf->start) / 8, extents->page_bits,
                          &extent))
                array_push(&extents->all, extent);
        }
    }
    array_sort(&extents->all, compare_addresses);
}

void extents_free(struct extents *extents)
{
    array_free(&extents->all);
    array_free(&extents->leaves);
}
