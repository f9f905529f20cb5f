#include "preload/base/table.h"

#include "preload/base/compiler.h"
#include "preload/base/hash.h"
#include "preload/base/pages.h"

enum { FIRST_CAPACITY = 32 };

static uint64_t *key_at(const struct table *table, size_t size, size_t place)
{
    return (uint64_t *)(table->entries + place * size);
}

static size_t home_of(const struct table *table, uint64_t key)
{
    return hash_add(0, key) & (table->capacity - 1);
}

/* The key's entry, or the empty one where it belongs. */
static inline uint64_t *probe(const struct table *table, size_t size, uint64_t key)
{
    size_t place = home_of(table, key);
    while (*key_at(table, size, place) != 0 && *key_at(table, size, place) != key)
        place = (place + 1) & (table->capacity - 1);
    return key_at(table, size, place);
}

static COLD bool grow(struct table *table, size_t size)
{
    size_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    struct table larger = {pages_get(capacity * size), capacity, table->count};
    if (!larger.entries)
        return false;
    for (size_t place = 0; place < table->capacity; place++) {
        const uint64_t *entry = table_at(table, size, place);
        if (entry)
            memcpy(probe(&larger, size, *entry), entry, size);
    }
    table_release(table, size);
    *table = larger;
    return true;
}

void *table_find(const struct table *table, size_t size, uint64_t key)
{
    if (table->count == 0)
        return NULL;
    uint64_t *entry = probe(table, size, key);
    return *entry ? entry : NULL;
}

void *table_insert(struct table *table, size_t size, uint64_t key, bool *added)
{
    /* Without memory it fills up further, all but for the one gap that ends a search. */
    bool crowded = 8 * table->count >= 5 * table->capacity;
    if (unlikely(crowded) && !grow(table, size) && table->count + 1 >= table->capacity)
        return NULL;
    uint64_t *entry = probe(table, size, key);
    if (added)
        *added = *entry == 0;
    table->count += *entry == 0;
    *entry = key;
    return entry;
}

/* Later entries of the run move back into the hole, so there are no tombstones. */
void table_remove(struct table *table, size_t size, void *entry)
{
    size_t mask = table->capacity - 1, hole = ((char *)entry - table->entries) / size;
    for (size_t place = (hole + 1) & mask; *key_at(table, size, place);
         place = (place + 1) & mask) {
        size_t home = home_of(table, *key_at(table, size, place));
        if (((place - home) & mask) >= ((place - hole) & mask)) {
            memcpy(key_at(table, size, hole), key_at(table, size, place), size);
            hole = place;
        }
    }
    memset(key_at(table, size, hole), 0, size);
    table->count--;
}

void *table_at(const struct table *table, size_t size, size_t place)
{
    uint64_t *entry = key_at(table, size, place);
    return *entry ? entry : NULL;
}

void table_release(struct table *table, size_t size)
{
    pages_release(table->entries, table->capacity * size);
    *table = (struct table){0};
}

void table_clear(struct table *table, size_t size)
{
    if (table->count > 0)
        memset(table->entries, 0, table->capacity * size);
    table->count = 0;
}
