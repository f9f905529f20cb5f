/* Each word is the top of a place's hash above its frame's number. */
#include "preload/runtime/frame_cache.h"

#include "preload/base/compiler.h"
#include "preload/base/pages.h"
#include "preload/host/lineage.h"

enum { SETS = 1 << 14, NUMBER_BITS = 22, NUMBER_MASK = (1 << NUMBER_BITS) - 1 };

frame_t frame_cache_find(const struct frame_cache *cache, uint64_t hash)
{
    uint64_t(*sets)[2] = __atomic_load_n(&cache->sets, __ATOMIC_ACQUIRE);
    for (size_t way = 0; sets && way < COUNT_OF(*sets); way++) {
        uint64_t word = LOAD_RELAXED(sets[hash % SETS][way]);
        if (likely((word ^ hash) <= NUMBER_MASK))
            return frame_of(NAMED_FRAMES, word & NUMBER_MASK);
    }
    return 0;
}

static COLD void make_sets(struct frame_cache *cache)
{
    const size_t size = SETS * sizeof *cache->sets;
    STORE_RELAXED(cache->pid, lineage.pid);
    void *made = pages_get(size), *none = NULL;
    if (made && !__atomic_compare_exchange_n((void **)&cache->sets, &none, made, false,
                                             __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
        pages_release(made, size);
}

void frame_cache_add(struct frame_cache *cache, uint64_t hash, frame_t frame)
{
    if (!LOAD_RELAXED(cache->sets))
        make_sets(cache);
    uint64_t(*sets)[2] = __atomic_load_n(&cache->sets, __ATOMIC_ACQUIRE);
    if (!sets || frame_address(frame) > NUMBER_MASK)
        return;
    uint64_t *set = sets[hash % SETS];
    STORE_RELAXED(set[1], LOAD_RELAXED(set[0]));
    STORE_RELAXED(set[0], (hash & ~(uint64_t)NUMBER_MASK) | frame_address(frame));
}

void frame_cache_forget(struct frame_cache *cache)
{
    if (cache->pid != lineage.pid)
        cache->sets = NULL; /* a child does not inherit them */
    for (size_t set = 0; cache->sets && set < SETS; set++) {
        STORE_RELAXED(cache->sets[set][0], 0);
        STORE_RELAXED(cache->sets[set][1], 0);
    }
}
