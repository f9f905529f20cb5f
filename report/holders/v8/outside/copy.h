/* A copy of V8's heaps at one instant, with the words outside them that may point into them. It is
 * all that is read while the process stands still.
 *
 * A heap is made of chunks, each aligned to 256 KiB. No object starts further in than that, though
 * a large one ends further. Every isolate, which is the main thread or a worker, has its own. */
#ifndef HOLDERS_V8_COPY_H
#define HOLDERS_V8_COPY_H

#include "report/holders/v8/outside/layout.h"

enum { CHUNK_BITS = 18, CHUNK_ALIGNMENT = 1 << CHUNK_BITS };
enum { CHUNK_TABLE_BITS = 15, CHUNK_TABLE_SIZE = 1 << CHUNK_TABLE_BITS };

struct chunk {
    uint64_t address;
    struct range area; /* where its objects are */
    uint64_t heap;     /* 0 for the constants that all heaps share */
    uint32_t isolate;
    char *bytes; /* from `address` to the end of the area */
};

struct words_copy {
    uint64_t address;
    ARRAY(uint64_t) words;
};

struct handle {
    uint64_t address, value;
    bool is_weak;
};

struct isolate {
    uint64_t heap;
    long thread; /* 0 if it is not known */
    struct words_copy fields, stack;
    ARRAY(uint64_t) cached; /* the fields of its helpers, such as the cache of compiled scripts */
    ARRAY(struct handle) handles;
    uint64_t registers[REGISTER_COUNT];
};

struct heap_copy {
    ARRAY(struct chunk) chunks; /* in order of address */
    uint32_t **table;           /* two levels, from an address to its chunk's index plus 1 */
    ARRAY(struct isolate) isolates;
    ARRAY(struct range) pools; /* our own memory */
    uint64_t unread;           /* bytes */
};

/* Called while the process stands still. */
struct copy_hook {
    void (*run)(void *context);
    void *context;
};

/* Free the copy even after a failure. */
bool copy_heaps(struct heap_copy *copy, struct target *target, const struct layout *layout,
                struct copy_hook hook, struct error *error);
void heap_copy_free(struct heap_copy *copy);

/* Fills in an isolate that has only its heap. Returns false if it is not as we expect. */
bool copy_isolate(struct isolate *isolate, const struct target *target);

/* Reads what is there, and leaves alone the pages that are not. Returns the bytes that failed. */
uint64_t copy_range(const struct target *target, struct range range, char *bytes);

static inline const struct chunk *chunk_at(const struct heap_copy *copy, uint64_t address)
{
    const uint32_t *table =
        address < ADDRESS_LIMIT ? copy->table[address >> (CHUNK_BITS + CHUNK_TABLE_BITS)] : NULL;
    uint32_t number = table ? table[(address >> CHUNK_BITS) % CHUNK_TABLE_SIZE] : 0;
    return number ? &copy->chunks.items[number - 1] : NULL;
}

#endif
