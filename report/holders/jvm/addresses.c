#include "report/holders/jvm/addresses.h"

enum { FIRST_SLOT_COUNT = 64 };

static uint32_t *slot_of(const struct addresses *addresses, uint64_t start)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    size_t mask = addresses->slot_count - 1, at = (start / CHUNK_BYTES * golden_ratio) >> 32 & mask;
    while (addresses->slots[at] && addresses->chunks.items[addresses->slots[at] - 1].start != start)
        at = (at + 1) & mask;
    return &addresses->slots[at];
}

static struct chunk *chunk_of(struct addresses *addresses, uint64_t address)
{
    uint64_t start = address - address % CHUNK_BYTES;
    if (addresses->last && addresses->last->start == start)
        return addresses->last;
    uint32_t number = addresses->slots ? *slot_of(addresses, start) : 0;
    return addresses->last = number ? &addresses->chunks.items[number - 1] : NULL;
}

static struct chunk *add_chunk(struct addresses *addresses, uint64_t address)
{
    size_t unlisted = addresses->chunks.count;
    array_push(&addresses->chunks, (struct chunk){.start = address - address % CHUNK_BYTES});
    if (2 * addresses->chunks.count > addresses->slot_count) {
        free(addresses->slots);
        addresses->slot_count = 2 * addresses->slot_count ?: FIRST_SLOT_COUNT;
        addresses->slots = xcalloc(addresses->slot_count, sizeof *addresses->slots);
        unlisted = 0;
    }
    for (size_t i = unlisted; i < addresses->chunks.count; i++)
        *slot_of(addresses, addresses->chunks.items[i].start) = i + 1;
    return addresses->last = array_last(&addresses->chunks);
}

static unsigned bit_of(uint64_t address)
{
    return address % CHUNK_BYTES / LEAST_ALIGNMENT;
}

void addresses_add(struct addresses *addresses, uint64_t address)
{
    struct chunk *chunk = chunk_of(addresses, address) ?: add_chunk(addresses, address);
    unsigned bit = bit_of(address);
    addresses->count += !(chunk->words[bit / 64] >> bit % 64 & 1);
    chunk->words[bit / 64] |= 1ULL << bit % 64;
    addresses->bits_used |= address;
}

void addresses_number(struct addresses *addresses)
{
    uint32_t count = 0;
    array_each(chunk, &addresses->chunks) {
        chunk->first = count;
        for (unsigned i = 0; i < CHUNK_WORDS; i++) {
            chunk->before[i] = count - chunk->first;
            count += __builtin_popcountll(chunk->words[i]);
        }
    }
}

uint32_t addresses_find(struct addresses *addresses, uint64_t address)
{
    const struct chunk *chunk =
        address && address % LEAST_ALIGNMENT == 0 ? chunk_of(addresses, address) : NULL;
    unsigned word = bit_of(address) / 64;
    uint64_t mask = 1ULL << bit_of(address) % 64;
    if (!chunk || !(chunk->words[word] & mask))
        return NO_OBJECT;
    return chunk->first + chunk->before[word] +
           __builtin_popcountll(chunk->words[word] & (mask - 1));
}

uint32_t addresses_gap(struct addresses *addresses, uint64_t address)
{
    const struct chunk *chunk = chunk_of(addresses, address);
    unsigned bit = bit_of(address);
    uint64_t mask = ~1ULL << bit % 64;
    for (unsigned word = bit / 64; chunk && word < CHUNK_WORDS; word++, mask = ~0ULL) {
        if (chunk->words[word] & mask)
            return (64 * word + __builtin_ctzll(chunk->words[word] & mask) - bit) * LEAST_ALIGNMENT;
    }
    return 0;
}

void addresses_free(struct addresses *addresses)
{
    array_free(&addresses->chunks);
    free(addresses->slots);
    *addresses = (struct addresses){0};
}
