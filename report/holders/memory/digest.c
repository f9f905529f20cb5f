#include "report/holders/memory/digest.h"

#include <sys/param.h>

/* For what the process maps between a first reading and the pause. Near the bottom of the address
 * space, each byte of it lets more plain numbers through. */
#define HIGH_MARGIN (4ULL << 30)
#define LOW_MARGIN (256ULL << 20)

/* The headers of mappings and of glibc's heaps. */
enum { FIRST_WORDS = 0xf };

static void filter_add(struct address_filter *filter, uint64_t start, uint64_t end)
{
    for (uint64_t prefix = start >> PREFIX_SHIFT; prefix << PREFIX_SHIFT < end; prefix++) {
        uint64_t low = MAX(start, prefix << PREFIX_SHIFT);
        uint64_t high = MIN(end, (prefix + 1) << PREFIX_SHIFT);
        if (filter->ranges[prefix].size > 0) {
            high = MAX(high, filter->ranges[prefix].start + filter->ranges[prefix].size);
            low = MIN(low, filter->ranges[prefix].start);
        }
        filter->ranges[prefix].start = low;
        filter->ranges[prefix].size = high - low;
    }
}

void filter_add_mappings(struct address_filter *filter, const struct target *target)
{
    array_each(mapping, &target->mappings) {
        if (mapping->start > 2 * HIGH_MARGIN)
            filter_add(filter, mapping->start - HIGH_MARGIN,
                       MIN(mapping->end + HIGH_MARGIN, ADDRESS_LIMIT));
        else
            filter_add(filter, mapping->start, MIN(mapping->end + LOW_MARGIN, ADDRESS_LIMIT));
    }
}

bool filter_has_mappings(const struct address_filter *filter, const struct target *target)
{
    array_each(mapping, &target->mappings) {
        if (mapping->is_writable &&
            (!filter_has(filter, mapping->start) || !filter_has(filter, mapping->end - 1)))
            return false;
    }
    return true;
}

static struct page *keep_words(const uint64_t *words, const uint64_t *kept, struct arena *arena)
{
    size_t count = 0;
    for (size_t group = 0; group < PAGE_GROUPS; group++)
        count += count_bits(kept[group]);
    struct page *page = arena_allocate(arena, sizeof *page + count * sizeof *words);
    count = 0;
    for (size_t group = 0; group < PAGE_GROUPS; group++) {
        page->kept[group] = kept[group];
        page->before[group] = (uint16_t)count;
        for (uint64_t bits = kept[group]; bits; bits &= bits - 1)
            page->words[count++] = words[group * 64 + __builtin_ctzll(bits)];
    }
    return page;
}

static bool has_zero_byte(uint64_t word)
{
    return (word - 0x0101010101010101) & ~word & 0x8080808080808080;
}

/* As in a packed struct. Only pointers to a block's start are looked for, and those are aligned. */
static bool straddle_a_pointer(uint64_t first, uint64_t second, const struct address_filter *filter)
{
    if (first < ADDRESS_LIMIT && filter_has(filter, first))
        return false;
    for (unsigned bytes = 1; bytes < 8; bytes++) {
        uint64_t word = straddling(first, second, bytes);
        if ((word & ~(ADDRESS_LIMIT - 8)) == 0 && filter_has(filter, word))
            return true;
    }
    return false;
}

/* glibc's size of a chunk stands in an odd word, and its masked link to a free one in an even. */
static bool may_be_size(uint64_t word, size_t index)
{
    return index % 2 && word >= 16 && !(word & 8);
}

static bool may_be_link(uint64_t word, size_t index, uint64_t address,
                        const struct address_filter *filter)
{
    uint64_t mask = address >> PAGE_BITS;
    return index % 2 == 0 && (word == mask || filter_has(filter, word ^ mask));
}

struct page *page_digest(const uint64_t words[PAGE_WORDS], uint64_t address, uint64_t room,
                         const struct address_filter *filter, struct arena *arena)
{
    uint64_t kept[PAGE_GROUPS] = {FIRST_WORDS, [PAGE_GROUPS - 1] = 1ULL << 63};
    uint64_t room_for_more = UINT64_MAX;
    bool has_unaligned = false;
    for (size_t i = 0; i < PAGE_WORDS; i++) {
        uint64_t word = words[i];
        if (filter_has(filter, word)) {
            kept[i / 64] |= 1ULL << i % 64;
            continue;
        }
        if (!has_zero_byte(word) || (i > 0 && !word && !words[i - 1]))
            continue;
        bool may_be_length = word <= UINT32_MAX && i > 0 && filter_has(filter, words[i - 1]);
        uint64_t size = may_be_size(word, i) ? word & ~7ULL : UINT64_MAX;
        if (word && word < ADDRESS_LIMIT &&
            (may_be_length || size <= room || may_be_link(word, i, address, filter)))
            kept[i / 64] |= 1ULL << i % 64;
        else
            room_for_more = MIN(room_for_more, size);
        if (i > 0 && straddle_a_pointer(words[i - 1], word, filter)) {
            kept[i / 64] |= 1ULL << i % 64;
            kept[(i - 1) / 64] |= 1ULL << (i - 1) % 64;
            has_unaligned = true;
        }
    }
    struct page *page = keep_words(words, kept, arena);
    page->has_unaligned = has_unaligned;
    page->room_for_more = room_for_more;
    return page;
}

struct page *page_copy(const uint64_t words[PAGE_WORDS], struct arena *arena)
{
    uint64_t kept[PAGE_GROUPS] = {0};
    for (size_t i = 0; i < PAGE_WORDS; i++)
        kept[i / 64] |= (uint64_t)(words[i] != 0) << i % 64;
    struct page *page = keep_words(words, kept, arena);
    page->is_whole = page->has_unaligned = true;
    return page;
}
