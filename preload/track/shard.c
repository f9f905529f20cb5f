#include "preload/track/shard.h"

#include "preload/base/compiler.h"
#include "preload/base/pages.h"

enum {
    FEWEST_BUCKETS = 32,
    BUCKETS_PER_ENTRY = 2,
    BLOCK_BITS = 5,   /* a bucket for each 32 bytes, glibc's smallest block */
    REGION_BITS = 22, /* within 4 MiB, the buckets are in the order of the addresses */
};

static uint32_t *bucket_of(const struct shard *shard, uintptr_t address)
{
    /* Without the bits that chose the shard, this shard's strips lie end to end. */
    uintptr_t closed_up =
        address >> (STRIP_BITS + SHARD_BITS) << STRIP_BITS | address % (1 << STRIP_BITS);
    uint64_t place = fibonacci_hash(address >> REGION_BITS, 32) + (closed_up >> BLOCK_BITS);
    return &shard->buckets[place & (shard->bucket_count - 1)];
}

static void link_in(struct shard *shard, uint32_t *bucket, uint32_t number)
{
    shard->entries[number].next = *bucket;
    *bucket = number;
}

/* Only while no entry is spare. Without memory, the chains grow longer instead. */
static COLD void add_buckets(struct shard *shard)
{
    size_t count = GREATER(2 * shard->bucket_count, FEWEST_BUCKETS);
    uint32_t *buckets = pages_get(count * sizeof *buckets);
    if (!buckets)
        return;
    pages_release(shard->buckets, shard->bucket_count * sizeof *buckets);
    shard->buckets = buckets;
    shard->bucket_count = count;
    for (uint32_t number = 1; number <= shard->last; number++)
        link_in(shard, bucket_of(shard, shard_address(shard, number)), number);
}

/* Returns its number, or 0. */
static uint32_t new_entry(struct shard *shard)
{
    uint32_t number = shard->spare;
    if (number) {
        shard->spare = shard->entries[number].next;
        return number;
    }
    if (unlikely((size_t)shard->last * BUCKETS_PER_ENTRY >= shard->bucket_count))
        add_buckets(shard);
    bool has_room = shard->buckets && shard->last < UINT32_MAX - 1 &&
                    pages_reserve(&shard->entries, &shard->capacity, (size_t)shard->last + 2,
                                  sizeof *shard->entries);
    return has_room ? ++shard->last : 0;
}

bool shard_add(struct shard *shard, uintptr_t address, const struct sample *sample)
{
    uint32_t number = new_entry(shard);
    if (!number)
        return false;
    shard->entries[number] = (struct live_entry){
        .hidden_address = ~address,
        .stack = sample->stack,
        .heap = sample->heap,
        .time_us = sample->time_us,
        .whole_candidate = sample->candidacy.whole,
        .innermost_candidate = sample->candidacy.innermost,
        .bytes = sample->weight.bytes,
        .objects = sample->weight.objects,
        .bytes_variance = (float)sample->weight.bytes_variance,
        .objects_variance = (float)sample->weight.objects_variance,
    };
    link_in(shard, bucket_of(shard, address), number);
    return true;
}

bool shard_take(struct shard *shard, uintptr_t address, struct sample *sample)
{
    if (!shard->buckets)
        return false;
    uint32_t *link = bucket_of(shard, address);
    while (*link && shard->entries[*link].hidden_address != ~address)
        link = &shard->entries[*link].next;
    uint32_t number = *link;
    if (!number)
        return false;

    struct live_entry *entry = &shard->entries[number];
    *sample = (struct sample){
        .weight = {entry->bytes, entry->objects, entry->bytes_variance, entry->objects_variance},
        .time_us = entry->time_us,
        .stack = entry->stack,
        .heap = entry->heap,
        .candidacy = {entry->whole_candidate, entry->innermost_candidate},
    };
    *link = entry->next;
    entry->hidden_address = 0;
    entry->next = shard->spare;
    shard->spare = number;
    return true;
}

uintptr_t shard_address(const struct shard *shard, uint32_t number)
{
    uint64_t hidden = shard->entries[number].hidden_address;
    return hidden ? ~hidden : 0;
}

void shard_release(struct shard *shard)
{
    pages_release(shard->buckets, shard->bucket_count * sizeof *shard->buckets);
    pages_release(shard->entries, shard->capacity * sizeof *shard->entries);
    *shard = (struct shard){0};
}
