#include "report/holders/memory/target.h"

#include "report/symbols/addresses.h"

#include <sys/param.h>

size_t count_starting_by(const void *items, size_t count, size_t item_size, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ranges_normalize(struct ranges *ranges)
{
    array_sort(ranges, compare_addresses);
    size_t kept = 0;
    array_each(range, ranges) {
        if (kept > 0 && range->start <= ranges->items[kept - 1].end)
            ranges->items[kept - 1].end = MAX(ranges->items[kept - 1].end, range->end);
        else if (range->start < range->end)
            ranges->items[kept++] = *range;
    }
    ranges->count = kept;
}

size_t ranges_from(const struct ranges *ranges, uint64_t address)
{
    size_t below = count_starting_by(ranges->items, ranges->count, sizeof *ranges->items, address);
    return below > 0 && ranges->items[below - 1].end > address ? below - 1 : below;
}

void ranges_subtract(struct range range, const struct ranges *holes, struct ranges *rest)
{
    for (size_t i = ranges_from(holes, range.start);
         i < holes->count && holes->items[i].start < range.end; i++) {
        if (range.start < holes->items[i].start)
            array_push(rest, (struct range){range.start, holes->items[i].start});
        range.start = holes->items[i].end;
    }
    if (range.start < range.end)
        array_push(rest, range);
}

const struct mapping *target_mapping(const struct target *target, uint64_t address)
{
    const struct mapping *all = target->mappings.items;
    size_t below = count_starting_by(all, target->mappings.count, sizeof *all, address);
    return below > 0 && address < all[below - 1].end ? &all[below - 1] : NULL;
}

bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    return address < ADDRESS_LIMIT &&
           target->kind->read(target, address, buffer, size, PAGE_SHARED) == size;
}

void target_take_auxiliary_vector(struct target *target, const void *bytes, size_t size)
{
    for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= size; at += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t item;
        memcpy(&item, (const char *)bytes + at, sizeof item);
        if (item.a_type == AT_ENTRY)
            target->entry = item.a_un.a_val;
        if (item.a_type == AT_RANDOM)
            target->first_stack = item.a_un.a_val;
    }
}

void target_close(struct target *target)
{
    if (target->kind)
        target->kind->close(target);
    array_free(&target->mappings);
    array_free(&target->threads);
    strings_free(&target->strings);
    *target = (struct target){0};
}
