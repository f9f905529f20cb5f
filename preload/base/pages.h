/* The library's own memory: zeroed, from mmap, never from malloc. Safe from any thread.
 * A forked child inherits none of it, and must forget every pointer that it had. */
#ifndef PRELOAD_PAGES_H
#define PRELOAD_PAGES_H

#include "format/beacon.h"
#include "preload/base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* So that `heapprof holders` does not take our pointers for the program's. */
extern HIDDEN uint64_t pages_listed[LISTED_MAPPINGS];

/* Once in each process. */
void pages_start(void);

/* Sets a MiB aside, or gives it back. It serves requests once the host has used up its address
 * space. */
void pages_set_reserve(bool wanted);
bool pages_have_reserve(void);

/* Returns NULL when there is no memory. */
void *pages_get(size_t size);

/* Takes the size that was asked for. */
void pages_release(void *memory, size_t size);

/* Makes room for `wanted` items in a growing array, which may move. Starts from NULL and 0.
 * `items` is the address of the pointer. On failure the array is as it was. */
bool pages_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Bytes handed out and not released. Untouched ones are not resident. */
size_t pages_in_use(void);

#endif
