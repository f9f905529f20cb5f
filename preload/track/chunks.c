#include "preload/track/chunks.h"

#include "preload/base/inherited.h"
#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/base/table.h"
#include "preload/host/failure.h"

/* A chunk starts with its header, and may be filled from either end. */
enum { STRIP_SIZE = 1 << STRIP_BITS, WATCHED_END = 2 * STRIP_SIZE, STRIPS = 1 << FILTER_BITS };

/* One of order n has at least 2^n bytes and less than twice that. Those of one heap do not overlap,
 * so at most one of them starts in each cell of 2^n bytes, and three cells can reach an address. */
enum { ORDERS = 48, CELLS_IN_REACH = 3 };

struct candidate {
    uint64_t key;
    uintptr_t start, end, pool;
    uint32_t stack;
};

/* Read without a lock, so it is never unmapped, not even in a child. */
uint8_t *watched_strips;

static struct {
    struct lock lock;
    struct table candidates;
    struct table known_stacks;
    uint64_t orders[HEAP_COUNT]; /* a bit for each that has had a candidate */
} chunks;

void chunks_start(void)
{
    memset(&chunks, 0, sizeof chunks);
}

void chunks_release(void)
{
    if (!lock_acquire(&chunks.lock))
        return;
    table_release(&chunks.candidates, sizeof(struct candidate));
    table_release(&chunks.known_stacks, sizeof(uint64_t));
    lock_release(&chunks.lock);
}

bool chunks_begin(void)
{
    if (likely(LOAD_RELAXED(watched_strips)))
        return false;
    uint8_t *none = NULL, *strips = map_inherited(STRIPS);
    if (!strips)
        stop_for_lack_of_memory();
    else if (__atomic_compare_exchange_n(&watched_strips, &none, strips, false, __ATOMIC_SEQ_CST,
                                         __ATOMIC_RELAXED))
        return true;
    else
        unmap_inherited(strips, STRIPS);
    return false;
}

static unsigned order_of(size_t size)
{
    return LESSER(63 - __builtin_clzll(size | 1), ORDERS - 1);
}

static uint64_t key_of(enum heap heap, unsigned order, uintptr_t cell)
{
    return (cell * ORDERS + order) * HEAP_COUNT + heap + 1;
}

static struct candidate *candidate_in(enum heap heap, unsigned order, uintptr_t cell)
{
    return table_find(&chunks.candidates, sizeof(struct candidate), key_of(heap, order, cell));
}

static void watch(uintptr_t address, bool is_watched)
{
    uint8_t *watched = LOAD_RELAXED(watched_strips);
    if (watched)
        STORE_RELAXED(watched[strip_of(address)], is_watched);
}

static bool is_known(uint32_t stack)
{
    return table_find(&chunks.known_stacks, sizeof(uint64_t), stack);
}

void chunks_add_candidate(uintptr_t start, size_t size, const struct sample *sample, uintptr_t pool)
{
    unsigned order = order_of(size);
    uint64_t key = key_of(sample->heap, order, start >> order);
    if (size == 0 || !lock_acquire(&chunks.lock))
        return;
    struct candidate *candidate =
        is_known(sample->stack) || is_stopped()
            ? NULL
            : table_insert(&chunks.candidates, sizeof *candidate, key, NULL);
    if (candidate) {
        *candidate = (struct candidate){key, start, start + size, pool, sample->stack};
        chunks.orders[sample->heap] |= 1ULL << order;
        for (size_t offset = 0; offset < LESSER(size, WATCHED_END); offset += STRIP_SIZE) {
            watch(start + offset, true);
            watch(start + size - offset, true);
        }
    }
    lock_release(&chunks.lock);
}

void chunks_remove_candidate(uintptr_t start, size_t size, enum heap heap)
{
    if (!lock_acquire(&chunks.lock))
        return;
    struct candidate *candidate = candidate_in(heap, order_of(size), start >> order_of(size));
    if (candidate && candidate->start == start)
        table_remove(&chunks.candidates, sizeof *candidate, candidate);
    lock_release(&chunks.lock);
}

/* A pool may use all that malloc_usable_size allows. Another pool's block must hold all of this
 * one, or else it is only a block whose release went unreported. */
static bool holds(const struct candidate *outer, enum heap heap, const struct candidate *block)
{
    return outer->start <= block->start && block->start < outer->end &&
           (heap != HEAP_POOL || (outer->pool != block->pool && block->end <= outer->end));
}

static void look_in(enum heap heap, unsigned order, const struct candidate *block)
{
    for (uintptr_t back = 0; back < CELLS_IN_REACH; back++) {
        struct candidate *outer = candidate_in(heap, order, (block->start >> order) - back);
        if (!outer || !holds(outer, heap, block))
            continue;
        bool added = false;
        if (table_insert(&chunks.known_stacks, sizeof(uint64_t), outer->stack, &added) && added)
            recorder_chunk(outer->stack);
        table_remove(&chunks.candidates, sizeof *outer, outer);
    }
}

void chunks_look_beneath(uintptr_t pool, uintptr_t block, size_t size)
{
    const struct candidate inner = {.start = block, .end = block + size, .pool = pool};
    if (!lock_acquire(&chunks.lock))
        return;
    watch(inner.start, false);
    watch(inner.end, false);
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++) {
        uint64_t orders = chunks.orders[heap] & ~0ULL << order_of(size / 2);
        for (; orders; orders &= orders - 1)
            look_in(heap, __builtin_ctzll(orders), &inner);
    }
    lock_release(&chunks.lock);
}
