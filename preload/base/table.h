/* A hash table of fixed-size entries, each of which begins with its key: a non-zero uint64_t.
 * All zeros is an empty one. It takes no lock. Any change may move the entries.
 * Every call on one table passes the same `size`, that of an entry. */
#ifndef PRELOAD_TABLE_H
#define PRELOAD_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
    char *entries;
    size_t capacity, count;
};

/* Returns NULL if there is no such entry. */
void *table_find(const struct table *table, size_t size, uint64_t key);

/* Returns the key's entry. A new one is zero past its key. Returns NULL if the table is full and
 * cannot grow. `added` may be NULL. */
void *table_insert(struct table *table, size_t size, uint64_t key, bool *added);

void table_remove(struct table *table, size_t size, void *entry);

/* For walking: the entry in a place below `capacity`, or NULL if the place is empty. */
void *table_at(const struct table *table, size_t size, size_t place);

/* Empties it and keeps its room. */
void table_clear(struct table *table, size_t size);

void table_release(struct table *table, size_t size);

#endif
