#include "report/holders/v8/outside/samples.h"

#include "format/beacon.h"
#include "format/object_beacon.h"
#include "report/symbols/addresses.h"

#include <sys/param.h>

enum { INITIALIZED_DATA = 16 << 10, MOST_TABLES = 1024, LARGEST_TABLE = 1 << 30 };

/* Zeros where it cannot be read. The caller frees it. */
static void *read_array(const struct target *target, uint64_t address, uint64_t *count,
                        size_t item_size)
{
    if (*count > LARGEST_TABLE / item_size || address >= ADDRESS_LIMIT ||
        !target_mapping(target, address + *count * item_size - 1))
        *count = 0;
    char *items = xcalloc(*count + 1, item_size);
    copy_range(target, (struct range){address, address + *count * item_size}, items);
    return items;
}

static void copy_table(struct found_samples *samples, const struct object_table *table,
                       size_t entry_size)
{
    uint64_t count = table->capacity;
    char *entries = read_array(samples->target, (uintptr_t)table->entries, &count, entry_size);
    for (uint64_t i = 0; i < count; i++) {
        struct object_entry entry;
        memcpy(&entry, entries + i * entry_size, sizeof entry);
        if (entry.handle && entry.bytes && entry.bytes < ADDRESS_LIMIT)
            array_push(&samples->objects,
                       (struct found_sample){entry.handle, entry.bytes, entry.stack});
    }
    free(entries);
}

static void copy_objects(struct found_samples *samples)
{
    struct object_beacon beacon;
    struct object_table table;
    if (!target_read(samples->target, samples->object_beacon, &beacon, sizeof beacon) ||
        beacon.entry_size < sizeof(struct object_entry) || beacon.entry_size > PAGE_BYTES)
        return;
    uint64_t next = (uintptr_t)beacon.first;
    for (int i = 0; i < MOST_TABLES && target_read(samples->target, next, &table, sizeof table);
         i++) {
        copy_table(samples, &table, beacon.entry_size);
        next = (uintptr_t)table.next;
    }
}

static void copy_blocks(struct found_samples *samples)
{
    struct beacon beacon;
    if (!target_read(samples->target, samples->block_beacon, &beacon, sizeof beacon))
        return;
    for (size_t i = 0; i < MIN(beacon.shard_count, MOST_TABLES); i++) {
        struct shard shard = {0};
        target_read(samples->target, (uintptr_t)beacon.first_shard + i * beacon.shard_stride,
                    &shard, sizeof shard);
        uint64_t count = MIN(shard.last + 1ULL, shard.capacity);
        struct live_entry *entries =
            read_array(samples->target, (uintptr_t)shard.entries, &count, sizeof *entries);
        for (const struct live_entry *entry = entries; entry < entries + count; entry++) {
            if (entry->hidden_address && entry->bytes < ADDRESS_LIMIT)
                array_push(&samples->blocks, (struct found_sample){~entry->hidden_address,
                                                                   entry->bytes, entry->stack});
        }
        free(entries);
    }
}

static void copy_samples(void *context)
{
    copy_objects(context);
    copy_blocks(context);
}

void resolve_handles(struct found_samples *samples, const struct heap_copy *copy)
{
    struct found_sample *all = samples->objects.items;
    uint64_t *values = xcalloc(samples->objects.count, sizeof *values);
    array_sort(&samples->objects, compare_addresses);
    array_each(isolate, &copy->isolates) {
        array_each(handle, &isolate->handles) {
            size_t below =
                count_starting_by(all, samples->objects.count, sizeof *all, handle->address);
            if (below > 0 && all[below - 1].value == handle->address)
                values[below - 1] = handle->value;
        }
    }
    for (size_t i = 0; i < samples->objects.count; i++)
        all[i].value = values[i];
    free(values);
}

struct copy_hook look_for_samples(struct found_samples *samples, const struct modules *modules)
{
    samples->target = modules->target;
    array_each(module, &modules->all) {
        array_each(data, &module->data) {
            uint64_t start = roundup(data->start, WORD_SIZE);
            uint64_t count = MIN(data->end - data->start, INITIALIZED_DATA) / WORD_SIZE;
            uint64_t *words = read_array(samples->target, start, &count, WORD_SIZE);
            for (uint64_t i = 0; i < count; i++) {
                if (words[i] == OBJECT_BEACON_MAGIC)
                    samples->object_beacon = start + i * WORD_SIZE;
                if (words[i] == BEACON_MAGIC)
                    samples->block_beacon = start + i * WORD_SIZE;
            }
            free(words);
        }
    }
    return (struct copy_hook){copy_samples, samples};
}

void found_samples_free(struct found_samples *samples)
{
    array_free(&samples->objects);
    array_free(&samples->blocks);
}
