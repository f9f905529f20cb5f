/* What is kept of a page: the words that may be pointers, their lengths or an allocator's headers.
 * Text and most numbers are dropped and read as 0, so a copy of a heap takes a fraction of its
 * size. */
#ifndef HOLDERS_DIGEST_H
#define HOLDERS_DIGEST_H

#include "report/holders/memory/target.h"

enum { PAGE_GROUPS = PAGE_WORDS / 64, PREFIX_SHIFT = 40 };

struct page {
    uint64_t hash;
    uint64_t room_for_more;       /* with this much room, another word could be a chunk's size */
    uint64_t kept[PAGE_GROUPS];   /* a bit for each word that is in `words` */
    uint16_t before[PAGE_GROUPS]; /* how many words the earlier groups keep */
    uint32_t note;                /* for the image's user; 0 at first */
    bool is_whole;                /* only zeros were dropped */
    bool has_unaligned;           /* two of its words may hold the halves of a pointer */
    uint64_t words[];
};

/* The addresses that are mapped, or may be soon: one range for each value of the top byte. */
struct address_filter {
    struct {
        uint64_t start, size;
    } ranges[ADDRESS_LIMIT >> PREFIX_SHIFT];
};

void filter_add_mappings(struct address_filter *filter, const struct target *target);
bool filter_has_mappings(const struct address_filter *filter, const struct target *target);

/* Some programs keep a tag in the top bits of a pointer. */
static inline uint64_t untagged(uint64_t word)
{
    return word & (ADDRESS_LIMIT - 1);
}

static inline bool filter_has(const struct address_filter *filter, uint64_t word)
{
    uint64_t address = untagged(word), prefix = address >> PREFIX_SHIFT;
    return address - filter->ranges[prefix].start < filter->ranges[prefix].size;
}

/* The word that starts `bytes` (1 to 7) into the first of two. */
static inline uint64_t straddling(uint64_t first, uint64_t second, unsigned bytes)
{
    return first >> 8 * bytes | second << (64 - 8 * bytes);
}

/* Call it once, before any hash is taken. */
void page_hash_start(void);
uint64_t page_hash(const uint64_t words[PAGE_WORDS]);

/* `room` is how many bytes are mapped from the page's start on. The caller sets the hash. */
struct page *page_digest(const uint64_t words[PAGE_WORDS], uint64_t address, uint64_t room,
                         const struct address_filter *filter, struct arena *arena);
struct page *page_copy(const uint64_t words[PAGE_WORDS], struct arena *arena);

/* The builtin is a call, on the x86-64 that distributions build for. */
static inline unsigned count_bits(uint64_t bits)
{
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline uint64_t page_word(const struct page *page, unsigned index)
{
    uint64_t group = page->kept[index / 64], bit = 1ULL << index % 64;
    return group & bit ? page->words[page->before[index / 64] + count_bits(group & (bit - 1))] : 0;
}

#endif
