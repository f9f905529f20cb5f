#include "preload/track/mappings.h"

#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/next.h"
#include "preload/stack/modules.h"
#include "preload/track/capture.h"
#include "preload/track/ranges.h"

enum { RESIDENCY_PROBES = 128, PROBE_PAGES = 64 };

static struct lock lock;
static uint64_t programs_bytes; /* accessible, and not the allocator's */

void mappings_start(void)
{
    lock = (struct lock){0};
    programs_bytes = 0;
    ranges_start();
}

void mappings_release(void)
{
    if (!lock_acquire(&lock))
        return;
    ranges_release();
    programs_bytes = 0;
    lock_release(&lock);
}

static bool is_accessible(const struct range *range)
{
    return range->sample.stack != 0;
}

static bool is_programs(const struct range *range)
{
    return is_accessible(range) && !range->by_allocator;
}

static bool is_allocators(const struct stack *stack)
{
    unsigned module = stack->depth ? frame_module(stack->frames[0]) : NO_MODULE;
    return module != NO_MODULE && module != NAMED_FRAMES &&
           module_numbered(module)->bias == next.allocator->l_addr;
}

/* Without a stack, it is only reserved. */
static void insert(uintptr_t start, uintptr_t end, const struct stack *stack)
{
    struct range range = {
        .start = start, .end = end, .by_allocator = stack && is_allocators(stack)};
    if (stack &&
        !recorder_allocated(stack, (struct weight){end - start, OBJECT_UNIT, 0, 0}, &range.sample))
        return;
    if (!range_insert(range))
        stop_for_lack_of_memory();
    programs_bytes += is_programs(&range) ? end - start : 0;
}

/* A mapping counts as one object until the last of its first piece is gone. */
static void cut_out(struct range *range, uintptr_t start, uintptr_t end, bool by_remap)
{
    struct range above = *range;
    struct sample freed = range->sample;
    bool keeps_below = range->start < start, keeps_above = end < range->end;
    freed.weight.bytes = end - start;
    if (keeps_below || keeps_above)
        freed.weight.objects = 0;
    if (is_accessible(range))
        recorder_freed(&freed, by_remap);
    programs_bytes -= is_programs(range) ? end - start : 0;

    if (keeps_below)
        range->end = start;
    else if (keeps_above)
        range->start = end;
    else
        range_remove(start);
    above.start = end;
    above.sample.weight.objects = 0;
    if (keeps_below && keeps_above && !range_insert(above))
        stop_for_lack_of_memory();
}

static void remove_all(uintptr_t start, uintptr_t end, bool by_remap)
{
    for (struct range *range;
         start < end && (range = range_ending_after(start)) && range->start < end;)
        cut_out(range, GREATER(range->start, start), LESSER(range->end, end), by_remap);
}

static void add(uintptr_t start, uintptr_t end, const struct stack *stack)
{
    remove_all(start, end, false);
    insert(start, end, stack);
}

void mappings_add(uintptr_t start, uintptr_t end, bool accessible)
{
    struct stack *stack = accessible ? capture_stack(HEAP_MMAP) : NULL;
    if (lock_acquire(&lock)) {
        add(start, end, stack);
        lock_release(&lock);
    }
    if (stack)
        stack_return(stack);
}

void mappings_remove(uintptr_t start, uintptr_t end)
{
    if (!lock_acquire(&lock))
        return;
    remove_all(start, end, false);
    lock_release(&lock);
}

/* Narrows the addresses to the first part of them that is known and not yet as wanted. */
static bool find_change(uintptr_t *start, uintptr_t *end, bool accessible)
{
    if (!lock_acquire(&lock))
        return false;
    const struct range *range = range_ending_after(*start);
    while (range && range->start < *end && is_accessible(range) == accessible)
        range = range_ending_after(range->end);
    bool found = range && range->start < *end;
    if (found) {
        *start = GREATER(range->start, *start);
        *end = LESSER(range->end, *end);
    }
    lock_release(&lock);
    return found;
}

void mappings_protect(uintptr_t start, uintptr_t end, bool accessible)
{
    for (uintptr_t part_end = end; start < end && find_change(&start, &part_end, accessible);
         start = part_end, part_end = end)
        mappings_add(start, part_end, accessible);
}

static void record_remapping(struct remapping call, uintptr_t moved, const struct stack *stack)
{
    uintptr_t start = (uintptr_t)call.address;
    const struct range *old = range_ending_after(start);
    bool is_known = old && old->start <= start, accessible = is_known && is_accessible(old);
    if (!(call.flags & MREMAP_DONTUNMAP))
        remove_all(start, start + call.old_size, true);
    if (is_known)
        add(moved, moved + call.new_size, accessible ? stack : NULL);
    else
        remove_all(moved, moved + call.new_size, false);
}

void *mappings_remap(struct remapping call)
{
    struct stack *stack = capture_stack(HEAP_MMAP);
    bool locked = lock_acquire(&lock);
    void *moved = next.mremap(call.address, call.old_size, call.new_size, call.flags, call.target);
    if (locked && moved != MAP_FAILED)
        record_remapping(call, (uintptr_t)moved, stack);
    if (locked)
        lock_release(&lock);
    if (stack)
        stack_return(stack);
    return moved;
}

/* The resident share of a few pages, times `scale`. Not by mincore, which systemd's usual filter of
 * system calls forbids on pain of death. */
static uint64_t probe(int page_map, uintptr_t start, uintptr_t end, uint64_t scale)
{
    enum { PRESENT_BIT = 63 };
    static uint64_t entries[PROBE_PAGES];
    size_t page = sys_page_size(), found = 0;
    size_t pages = LESSER((end - start + page - 1) / page, PROBE_PAGES),
           size = pages * sizeof *entries;
    if (SYS(SYS_pread64, page_map, entries, size, start / page * sizeof *entries) != (long)size)
        return 0;
    for (size_t i = 0; i < pages; i++)
        found += entries[i] >> PRESENT_BIT;
    return pages ? scale * found / pages : 0;
}

/* Evenly spaced probes, so that the cost does not grow with the heap. */
uint64_t mappings_resident(int page_map)
{
    enum { RANGE_BUDGET = 8192 };
    if (!lock_acquire(&lock))
        return 0;
    uint64_t stride = GREATER(programs_bytes / RESIDENCY_PROBES, sys_page_size());
    uint64_t resident = 0, passed = 0, next_probe = 0;
    const struct range *range = range_ending_after(0);
    for (int seen = 0; range && seen < RANGE_BUDGET;
         seen++, range = range_ending_after(range->end)) {
        uint64_t size = is_programs(range) ? range->end - range->start : 0;
        for (; next_probe < passed + size; next_probe += stride) {
            uintptr_t start = range->start + (next_probe - passed);
            resident += probe(page_map, start, LESSER(range->end, start + stride), stride);
        }
        passed += size;
    }
    double share = next_probe ? (double)resident / (double)next_probe : 0;
    resident = (uint64_t)(share * (double)programs_bytes);
    lock_release(&lock);
    return resident;
}
