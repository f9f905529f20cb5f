/* Stands in for the build id of a module that has none. It is a hash of the start of the first
 * segment, which has the ELF headers and dynamic symbols, and then of the start of the code. The
 * library takes it from memory, and the command from a file. */
#ifndef FORMAT_FINGERPRINT_H
#define FORMAT_FINGERPRINT_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum fingerprint_part { FINGERPRINT_HEADERS, FINGERPRINT_CODE, FINGERPRINT_PARTS };

/* How many of a segment's bytes belong to a part: none unless the loader leaves them as they are.
 * Each part comes from the first segment that has some. */
static inline size_t fingerprint_size(const Elf64_Phdr *segment, enum fingerprint_part part)
{
    size_t most = part == FINGERPRINT_CODE ? 8192 : 4096;
    bool fits = part == FINGERPRINT_CODE ? segment->p_flags & PF_X : segment->p_offset == 0;
    if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R || !fits)
        return 0;
    return segment->p_filesz < most ? segment->p_filesz : most;
}

/* Start from 0. Bytes past the last whole word do not count. */
static inline uint64_t fingerprint_add(uint64_t hash, const void *bytes, size_t size)
{
    for (uint64_t word, done = 0; done + sizeof word <= size; done += sizeof word) {
        __builtin_memcpy(&word, (const char *)bytes + done, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 32;
    }
    return hash;
}

#endif
