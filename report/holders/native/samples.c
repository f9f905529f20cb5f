/* What the library knows, if it is in the process: which stack allocated each sampled block. */
#include "format/beacon.h"
#include "report/holders/native/reading.h"
#include "report/symbols/addresses.h"

#include <sys/param.h>

enum { INITIALIZED_DATA = 16 << 10, MOST_SHARDS = 1024 };

static void read_struct(const struct image *image, uint64_t address, void *out, size_t size)
{
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = image_word(image, address + at);
        memcpy((char *)out + at, &word, sizeof word);
    }
}

static const struct loaded *find_beacon(const struct reading *reading, struct beacon *beacon)
{
    array_each(module, &reading->modules.all) {
        array_each(data, &module->data) {
            struct range start = {data->start, MIN(data->end, data->start + INITIALIZED_DATA)};
            for (struct words at = words_of(&reading->image, start); words_next(&at);) {
                if (at.value != BEACON_MAGIC)
                    continue;
                read_struct(&reading->image, at.address, beacon, sizeof *beacon);
                if (module_at(&reading->modules, (uintptr_t)beacon->first_shard) == module &&
                    beacon->shard_count <= MOST_SHARDS && beacon->shard_stride <= PAGE_BYTES)
                    return module;
            }
        }
    }
    return NULL;
}

static uint64_t shard_at(const struct beacon *beacon, size_t index)
{
    return (uintptr_t)beacon->first_shard + index * beacon->shard_stride;
}

static struct range array_range(const void *items, uint64_t count, size_t item_size)
{
    uint64_t start = MIN((uintptr_t)items, ADDRESS_LIMIT);
    return (struct range){start, start ? start + MIN(count, UINT32_MAX) * item_size : 0};
}

static struct range listed_range(const struct beacon *beacon)
{
    return array_range(beacon->mappings, LISTED_MAPPINGS, sizeof *beacon->mappings);
}

void want_samples(struct reading *reading)
{
    struct beacon beacon;
    if (!find_beacon(reading, &beacon))
        return;
    array_push(&reading->image.wanted, listed_range(&beacon));
    array_push(&reading->image.wanted,
               (struct range){shard_at(&beacon, 0), shard_at(&beacon, beacon.shard_count)});
    for (size_t i = 0; i < beacon.shard_count; i++) {
        struct shard shard;
        if (target_read(reading->target, shard_at(&beacon, i), &shard, sizeof shard))
            array_push(&reading->image.wanted,
                       array_range(shard.entries, shard.capacity, sizeof *shard.entries));
    }
}

static void read_entries(struct reading *reading, struct range entries)
{
    for (uint64_t at = entries.start; at < entries.end; at += sizeof(struct live_entry)) {
        const struct page *page = image_page(&reading->image, at);
        if (!page || !page->is_whole)
            return;
        struct live_entry entry;
        read_struct(&reading->image, at, &entry, sizeof entry);
        uint64_t address = ~entry.hidden_address;
        if (address >= ADDRESS_LIMIT || entry.bytes >= ADDRESS_LIMIT)
            continue;
        /* Its weights are its size and 1, each divided by its chance of being sampled. */
        bool is_exact = entry.objects == OBJECT_UNIT && entry.bytes_variance == 0;
        uint64_t size = entry.bytes * OBJECT_UNIT / MAX(entry.objects, OBJECT_UNIT);
        array_push(&reading->samples,
                   (struct live_sample){address, size, entry.bytes, entry.stack, is_exact});
    }
}

void read_samples(struct reading *reading)
{
    struct beacon beacon;
    const struct loaded *library = find_beacon(reading, &beacon);
    if (!library)
        return;
    array_push(&reading->ignored, (struct range){library->module.start, library->module.end});
    for (struct words at = words_of(&reading->image, listed_range(&beacon)); words_next(&at);) {
        uint64_t start = at.value >> LISTED_COUNT_BITS << LISTED_PAGE_BITS;
        uint64_t pages = at.value % (1ULL << LISTED_COUNT_BITS);
        array_push(&reading->ignored, (struct range){start, start + (pages << LISTED_PAGE_BITS)});
    }
    ranges_normalize(&reading->ignored);
    for (size_t i = 0; i < beacon.shard_count; i++) {
        struct shard shard;
        read_struct(&reading->image, shard_at(&beacon, i), &shard, sizeof shard);
        read_entries(reading, array_range(shard.entries, MIN(shard.last + 1ULL, shard.capacity),
                                          sizeof *shard.entries));
    }
    array_sort(&reading->samples, compare_addresses);
}

uint32_t block_of_sample(const struct reading *reading, const struct live_sample *sample)
{
    struct pointer pointer = {0};
    if (!follow(reading, sample->address, &pointer))
        return NO_BLOCK;
    struct block block = reading->heap.blocks.items[pointer.block];
    return block.kind != BLOCK_MAPPING && pointer.offset < block.size ? pointer.block : NO_BLOCK;
}

struct sampled_nodes name_samples(struct reading *reading, const struct native_options *options)
{
    struct sampled_nodes nodes = {0};
    if (reading->samples.count == 0)
        return nodes;
    struct allocating *allocating = allocating_open(reading->holders, reading->target, options);
    array_each(sample, &reading->samples) {
        uint32_t node = block_of_sample(reading, sample);
        const char *function = allocating_function(allocating, sample->stack);
        if (node != NO_BLOCK && function)
            array_push(&nodes,
                       (struct sampled_node){node, function, sample->bytes, sample->is_exact});
    }
    allocating_close(allocating);
    return nodes;
}
