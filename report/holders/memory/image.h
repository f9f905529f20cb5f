/* A target's written memory at one instant.
 *
 * A running process moves its pointers, so only a copy made while it stands still can show that
 * none leads to a block. To keep that pause short, a draft is made while it runs. The pause then
 * only reads each page again and compares its hash, on all processors at once. */
#ifndef HOLDERS_IMAGE_H
#define HOLDERS_IMAGE_H

#include "report/holders/memory/digest.h"

/* A three-level page table. A span is the pages of 2 MiB. */
enum { SPAN_BITS = 21, SPAN_PAGES = 1 << (SPAN_BITS - PAGE_BITS), DIRECTORY_BITS = 30 };
enum { MOST_READERS = 16 };

struct image {
    struct target *target;
    struct page ****directories;
    ARRAY(uint32_t) used_directories;
    struct arena arenas[MOST_READERS];
    struct address_filter filter;
    struct ranges present; /* the pages that it has, normalized */
    uint64_t size;         /* of those */

    /* Add to these after the draft what must be kept whole. */
    struct ranges wanted;
    uint64_t wanted_near_threads; /* bytes on either side of each thread's pointer */
};

/* Free the image even after a failure. */
void image_draft(struct image *image, struct target *target);
bool image_finish(struct image *image, struct error *error);
void image_free(struct image *image);

/* Returns NULL for a page that was never written. */
static inline struct page *image_page(const struct image *image, uint64_t address)
{
    struct page ***directory =
        address < ADDRESS_LIMIT ? image->directories[address >> DIRECTORY_BITS] : NULL;
    struct page **span = directory ? directory[(address >> SPAN_BITS) % SPAN_PAGES] : NULL;
    return span ? span[(address >> PAGE_BITS) % SPAN_PAGES] : NULL;
}

/* 0 if it was not kept. */
static inline uint64_t image_word(const struct image *image, uint64_t address)
{
    const struct page *page = image_page(image, address);
    return page ? page_word(page, address % PAGE_BYTES / 8) : 0;
}

/* Goes through the kept words of a range:
 *   for (struct words at = words_of(image, range); words_next(&at);) */
struct words {
    uint64_t address, value;
    const struct page *page;

    const struct image *image;
    uint64_t group, end; /* the address of the 64 words that `bits` stands for */
    uint64_t bits;
    const uint64_t *next;
};

struct words words_of(const struct image *image, struct range range);
bool words_refill(struct words *words);

static inline bool words_next(struct words *words)
{
    if (!words->bits && !words_refill(words))
        return false;
    words->address = words->group + 8 * __builtin_ctzll(words->bits);
    words->bits &= words->bits - 1;
    words->value = *words->next++;
    return words->address + 8 <= words->end;
}

/* How many bytes of a range are in pages that the image has. */
uint64_t image_bytes_within(const struct image *image, struct range range);

/* Not a device, a recording, or a shared mapping that is only read. */
bool may_hold_pointers(const struct mapping *mapping);

#endif
