#include "report/holders/jvm/entries.h"

struct dumped_root read_root(struct hprof *in, enum hprof_entry tag)
{
    struct dumped_root root = {.kind = tag, .id = hprof_id(in), .depth = UINT32_MAX};
    switch (tag) {
    case HPROF_ROOT_JNI_GLOBAL:
        root.handle = hprof_id(in);
        break;
    case HPROF_ROOT_JNI_LOCAL:
    case HPROF_ROOT_JAVA_FRAME:
    case HPROF_ROOT_THREAD_OBJECT:
        root.thread = hprof_number(in, 4);
        root.depth = hprof_number(in, 4);
        break;
    case HPROF_ROOT_NATIVE_STACK:
    case HPROF_ROOT_THREAD_BLOCK:
        root.thread = hprof_number(in, 4);
        break;
    case HPROF_ROOT_STICKY_CLASS:
    case HPROF_ROOT_MONITOR_USED:
    case HPROF_ROOT_UNKNOWN:
        break;
    default:
        hprof_damaged(in, "an entry is of a kind that HotSpot does not write");
    }
    return root;
}

static void read_fields(struct hprof *in, struct java_dump *dump, uint32_t class, bool are_static)
{
    for (unsigned count = hprof_number(in, 2); count > 0 && !in->has_failed; count--) {
        uint64_t name = hprof_id(in);
        struct field field = {.class = class, .type = hprof_number(in, 1)};
        unsigned size = hprof_type_size(in, field.type);
        uint64_t value = are_static ? hprof_number(in, size) : 0;
        if (dump) {
            field.name = strings_add(dump->strings, symbol_text(dump, name));
            field.value = field.type == HPROF_OBJECT ? value : 0;
            array_push(&dump->fields, field);
        }
    }
}

uint64_t read_class(struct hprof *in, struct java_dump *dump)
{
    uint64_t id = hprof_id(in);
    hprof_take(in, 4);
    uint64_t super_id = hprof_id(in), loader_id = hprof_id(in);
    /* Its signers, its protection domain, two unused ids, and an instance's size in the file. */
    hprof_take(in, 4 * in->id_size + 4);
    for (unsigned constants = hprof_number(in, 2); constants > 0 && !in->has_failed; constants--) {
        hprof_take(in, 2);
        hprof_take(in, hprof_type_size(in, hprof_number(in, 1)));
    }

    uint32_t index = dump ? class_with_id(dump, id) : NO_CLASS;
    struct java_class ignored = {0}, *class = dump ? &dump->classes.items[index] : &ignored;
    class->is_dumped = true;
    class->super_id = super_id;
    class->loader_id = loader_id;
    class->first_static = dump ? dump->fields.count : 0;
    read_fields(in, dump, index, true);
    class->first_field = dump ? dump->fields.count : 0;
    read_fields(in, dump, index, false);
    class->end_field = dump ? dump->fields.count : 0;
    return id;
}
