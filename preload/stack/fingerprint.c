#include "preload/stack/fingerprint.h"

#include "preload/base/hash.h"
#include "preload/host/image.h"

/* Fletcher's, on whole vectors. It is taken at each sample, where the hash would be too slow. */
static uint64_t checksum_of(const void *start, size_t size)
{
    typedef uint64_t lanes __attribute__((vector_size(16), aligned(1), may_alias));
    const lanes *items = start;
    lanes sum = {0}, sum_of_sums = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < size / sizeof sum; i++)
        sum_of_sums += sum += items[i];
    return hash_add(hash_add(hash_add(hash_add(0, sum[0]), sum[1]), sum_of_sums[0]),
                    sum_of_sums[1]);
}

struct fingerprint fingerprint_of(const struct link_map *image, bool permanent)
{
    struct fingerprint fingerprint = {0};
    size_t count;
    const Elf64_Phdr *segments = image_segments(image, &count);
    for (int part = 0; part < (permanent ? FINGERPRINT_CODE : FINGERPRINT_PARTS); part++) {
        size_t i = 0;
        while (i < count && fingerprint_size(&segments[i], part) == 0)
            i++;
        if (i == count)
            break;
        __auto_type taken = &fingerprint.parts[part];
        taken->start = (const void *)(image->l_addr + segments[i].p_vaddr);
        taken->size = fingerprint_size(&segments[i], part);
        taken->checksum = checksum_of(taken->start, taken->size);
        fingerprint.hash = fingerprint_add(fingerprint.hash, taken->start, taken->size);
    }
    return fingerprint;
}

/* The headers come first: they lie in the first page, and if they match, the code is mapped too. */
bool fingerprint_still_matches(const struct fingerprint *fingerprint)
{
    for (int part = 0; part < FINGERPRINT_PARTS && fingerprint->parts[part].size > 0; part++) {
        const __auto_type taken = &fingerprint->parts[part];
        if (checksum_of(taken->start, taken->size) != taken->checksum)
            return false;
    }
    return true;
}
