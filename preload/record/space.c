#include "preload/record/space.h"

#include "format/layout.h"
#include "preload/base/compiler.h"
#include "preload/base/pages.h"

#include <string.h>

struct hole {
    uint64_t start, end;
};

static struct space {
    struct hole *holes; /* in order, apart from each other and from `end` */
    size_t count, capacity;
    uint64_t end, used;
} space;

static uint64_t rounded(uint64_t size)
{
    return (size + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
}

static void remove_hole(size_t index)
{
    space.count--;
    memmove(&space.holes[index], &space.holes[index + 1],
            (space.count - index) * sizeof *space.holes);
}

void space_start(uint64_t first_free)
{
    space = (struct space){.end = rounded(first_free), .used = rounded(first_free)};
}

uint64_t space_take(uint64_t size, uint64_t limit)
{
    size = rounded(size);
    size_t index = 0;
    while (index < space.count && space.holes[index].end - space.holes[index].start < size)
        index++;
    uint64_t *start = index < space.count ? &space.holes[index].start : &space.end;
    uint64_t offset = *start;
    if (offset + size > limit)
        return 0;
    *start += size;
    ADD_RELAXED(space.used, size);
    if (index < space.count && *start == space.holes[index].end)
        remove_hole(index);
    return offset;
}

uint64_t space_take_last(uint64_t size)
{
    ADD_RELAXED(space.used, rounded(size));
    space.end += rounded(size);
    return space.end - rounded(size);
}

void space_give_back(uint64_t offset, uint64_t size)
{
    struct hole hole = {offset, offset + rounded(size)};
    /* Without memory to note it, the place stays in use. */
    if (!pages_reserve(&space.holes, &space.capacity, space.count + 1, sizeof hole))
        return;
    ADD_RELAXED(space.used, hole.start - hole.end);

    size_t index = 0;
    while (index < space.count && space.holes[index].end < hole.start)
        index++;
    while (index < space.count && space.holes[index].start <= hole.end) {
        if (space.holes[index].start < hole.start)
            hole.start = space.holes[index].start;
        else
            hole.end = space.holes[index].end;
        remove_hole(index);
    }
    if (hole.end == space.end) {
        space.end = hole.start;
        return;
    }
    memmove(&space.holes[index + 1], &space.holes[index], (space.count - index) * sizeof hole);
    space.holes[index] = hole;
    space.count++;
}

uint64_t space_used(void)
{
    return LOAD_RELAXED(space.used);
}
