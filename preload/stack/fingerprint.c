#include "preload/stack/fingerprint.h"

#include "preload/host/image.h"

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
        taken->hash = fingerprint.hash =
            fingerprint_add(fingerprint.hash, taken->start, taken->size);
    }
    return fingerprint;
}

/* The headers come first: they lie in the first page, and if they match, the code is mapped too. */
bool fingerprint_still_matches(const struct fingerprint *fingerprint)
{
    uint64_t hash = 0;
    for (int part = 0; part < FINGERPRINT_PARTS && fingerprint->parts[part].size > 0; part++) {
        hash = fingerprint_add(hash, fingerprint->parts[part].start, fingerprint->parts[part].size);
        if (hash != fingerprint->parts[part].hash)
            return false;
    }
    return true;
}
