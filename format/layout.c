#include "format/layout.h"

#include <string.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "recordings are little-endian");
_Static_assert(sizeof(struct file_header) == 64 && sizeof(struct block_header) == 32, "no padding");

enum { SEAL_SALT = 0x5ea1, LOW_FIELD_BITS = 20, ENDING_TIME_UNIT_US = 10000 };

sealed_word seal(uint64_t value)
{
    return value << 16 | (uint16_t)(value ^ value >> 16 ^ value >> 32 ^ SEAL_SALT);
}

sealed_word seal_commit(struct commit commit)
{
    return seal((uint64_t)(commit.epoch & EPOCH_MASK) << LOW_FIELD_BITS | commit.length);
}

sealed_word seal_link(struct block_link link)
{
    return seal(link.offset / BLOCK_ALIGNMENT << LOW_FIELD_BITS | (link.serial & SERIAL_MASK));
}

sealed_word seal_ending(struct ending ending)
{
    uint64_t time = ending.time_us / ENDING_TIME_UNIT_US;
    if (time > UINT32_MAX)
        time = UINT32_MAX;
    return seal(time << 16 | (uint64_t)ending.code << 8 | ending.kind);
}

bool unseal(sealed_word word, uint64_t *value)
{
    *value = word >> 16;
    return seal(*value) == word;
}

bool unseal_commit(sealed_word word, struct commit *commit)
{
    uint64_t value;
    bool intact = unseal(word, &value);
    *commit = (struct commit){value >> LOW_FIELD_BITS, value & ((1 << LOW_FIELD_BITS) - 1)};
    return intact;
}

bool unseal_link(sealed_word word, struct block_link *link)
{
    uint64_t value;
    bool intact = unseal(word, &value);
    *link = (struct block_link){(value >> LOW_FIELD_BITS) * BLOCK_ALIGNMENT, value & SERIAL_MASK};
    return intact;
}

bool unseal_ending(sealed_word word, struct ending *ending)
{
    uint64_t value;
    bool intact = unseal(word, &value);
    *ending = (struct ending){(uint8_t)value, value >> 8, (value >> 16) * ENDING_TIME_UNIT_US};
    return intact;
}

uint32_t header_checksum(const struct file_header *header, const void *identity)
{
    uLong sum = crc32(0, (const Bytef *)header, offsetof(struct file_header, checksum));
    return header->identity_size ? crc32(sum, identity, header->identity_size) : sum;
}

uint32_t block_checksum(const struct block_header *header, const void *stored)
{
    size_t first = offsetof(struct block_header, serial);
    uLong sum =
        crc32(0, (const Bytef *)header + first, offsetof(struct block_header, checksum) - first);
    return header->stored_size ? crc32(sum, stored, header->stored_size) : sum;
}

/* Each step can be undone, so a change within one word always changes the result. */
static uint32_t mix(uint32_t sum, uint32_t word)
{
    sum = (sum ^ word) * 0x9e3779b1U;
    return sum << 15 | sum >> 17;
}

/* On the twenty bytes of a sample, zlib's CRC would cost three times as much. */
uint32_t entry_checksum(uint32_t epoch, uint32_t offset, const void *record, size_t size)
{
    const uint8_t *at = record;
    uint32_t sum = mix(mix(size, epoch & EPOCH_MASK), offset), word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        sum = mix(sum, word);
    }
    for (; size > 0; size--)
        sum = mix(sum, *at++);
    return sum;
}
