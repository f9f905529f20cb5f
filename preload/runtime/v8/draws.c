#include "preload/runtime/v8/draws.h"

#include "preload/base/compiler.h"

size_t draws_match(struct draws *draws, size_t bytes_since, size_t size)
{
    draws->room_size = size;
    for (draws->place = 0; draws->place < COUNT_OF(draws->ends); draws->place++) {
        uint64_t offset = draws->ends[draws->place] - bytes_since - 1;
        if (offset < size)
            return offset;
    }
    draws->place = draws->unmatched++ % COUNT_OF(draws->ends);
    return size;
}

void draws_add(struct draws *draws, uint64_t bytes)
{
    draws->ends[draws->place] = draws->room_size + bytes;
}
