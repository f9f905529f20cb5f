/* The entries of a heap's segment, as both readings need them. */
#ifndef HOLDERS_JVM_ENTRIES_H
#define HOLDERS_JVM_ENTRIES_H

#include "report/holders/jvm/dump.h"

/* What comes before the values of an instance or an array. */
struct object_head {
    uint64_t id;
    uint64_t class; /* its id, or the type of a primitive array's elements */
    uint32_t length;
    uint64_t values_size;
};

static inline bool is_object_entry(enum hprof_entry tag)
{
    return tag >= HPROF_INSTANCE_DUMP && tag <= HPROF_PRIMITIVE_ARRAY_DUMP;
}

static inline struct object_head read_object_head(struct hprof *in, enum hprof_entry tag)
{
    struct object_head head = {.id = hprof_id(in)};
    hprof_take(in, 4); /* where it was allocated, which HotSpot does not know */
    if (tag == HPROF_INSTANCE_DUMP) {
        head.class = hprof_id(in);
        head.values_size = hprof_number(in, 4);
    } else {
        bool is_primitive = tag == HPROF_PRIMITIVE_ARRAY_DUMP;
        head.length = hprof_number(in, 4);
        head.class = is_primitive ? hprof_number(in, 1) : hprof_id(in);
        head.values_size =
            (uint64_t)head.length * (is_primitive ? hprof_type_size(in, head.class) : in->id_size);
    }
    return head;
}

/* An unknown tag fails the stream. */
struct dumped_root read_root(struct hprof *in, enum hprof_entry tag);

/* Adds the class and its fields to the dump, unless that is NULL. Returns its id. */
uint64_t read_class(struct hprof *in, struct java_dump *dump);

#endif
