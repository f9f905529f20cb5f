#include "report/base/index.h"

#include "report/base/memory.h"

#include <stdlib.h>

enum { FIRST_SLOT_COUNT = 16 };

void index_grow(struct index *index)
{
    size_t count = index->slot_count ? 2 * index->slot_count : FIRST_SLOT_COUNT;
    struct index_slot *slots = xcalloc(count, sizeof *slots);
    for (size_t i = 0; i < index->slot_count; i++) {
        if (index->slots[i].number_plus_one == 0)
            continue;
        size_t place = index->slots[i].hash & (count - 1);
        while (slots[place].number_plus_one != 0)
            place = (place + 1) & (count - 1);
        slots[place] = index->slots[i];
    }
    free(index->slots);
    index->slots = slots;
    index->slot_count = count;
}

void index_free(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}
