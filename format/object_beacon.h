/* As beacon.h, for JavaScript's objects, which move, and so are known by their handles. Each
 * isolate has a table, whose entries begin with an object_entry. */
#ifndef FORMAT_OBJECT_BEACON_H
#define FORMAT_OBJECT_BEACON_H

#include <stdint.h>

/* Its last byte counts the changes to this file's structs. */
#define OBJECT_BEACON_MAGIC 0x686561706a736201ULL

struct object_entry {
    uint64_t handle; /* the address of the word in which V8 keeps the object's; 0 if spare */
    uint64_t bytes;  /* 0 until it is recorded */
    uint32_t stack;
};

struct object_table {
    const char *entries;
    uint64_t capacity, count;
    struct object_table *next;
};

struct object_beacon {
    uint64_t magic, entry_size;
    struct object_table *first;
};

#endif
