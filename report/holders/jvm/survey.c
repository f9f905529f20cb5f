#include "format/java_names.h"
#include "report/base/units.h"
#include "report/holders/jvm/entries.h"

/* A class file's limit. */
enum { LONGEST_SYMBOL = 65535 };

static void read_symbol(struct java_dump *dump, struct hprof *in)
{
    uint64_t id = hprof_id(in), size = hprof_left_in_record(in);
    if (size > LONGEST_SYMBOL)
        return;
    const char *text = strings_add_sized(&dump->symbols, (const char *)hprof_take(in, size), size);
    id_table_put(&dump->symbol_texts, id, (uintptr_t)text);
}

static void read_class_name(struct java_dump *dump, struct hprof *in)
{
    uint64_t serial = hprof_number(in, 4);
    uint32_t index = class_with_id(dump, hprof_id(in));
    hprof_take(in, 4);
    const char *symbol = symbol_text(dump, hprof_id(in));
    /* Only an array's name is a signature already. */
    char name[JAVA_NAME_SIZE], *signature = xasprintf(*symbol == '[' ? "%s" : "L%s;", symbol);
    java_type_name(name, signature);
    free(signature);
    dump->classes.items[index].name = strings_add(dump->strings, name);
    dump->classes.items[index].kind = *symbol == '[' ? CLASS_ARRAY : CLASS_PLAIN;
    id_table_put(&dump->class_serials, serial, index);
}

static void read_frame(struct java_dump *dump, struct hprof *in)
{
    id_table_put(&dump->frame_indexes, hprof_id(in), dump->frames.count);
    struct java_frame frame = {.method = hprof_id(in)};
    hprof_id(in); /* the method's signature */
    frame.file = hprof_id(in);
    frame.class_serial = hprof_number(in, 4);
    frame.line = (int32_t)hprof_number(in, 4);
    array_push(&dump->frames, frame);
}

static void read_trace(struct java_dump *dump, struct hprof *in)
{
    hprof_take(in, 4);
    size_t first = dump->trace_frames.count;
    id_table_put(&dump->traces, hprof_number(in, 4), first);
    array_push(&dump->trace_frames, 0);
    for (uint32_t left = hprof_number(in, 4); left > 0 && hprof_left_in_record(in) > 0; left--) {
        array_push(&dump->trace_frames, hprof_id(in));
        dump->trace_frames.items[first]++;
    }
}

static void add_object(struct java_dump *dump, struct hprof *in, uint64_t id)
{
    if (id == 0 || id % LEAST_ALIGNMENT != 0)
        hprof_damaged(in, "an object's id is no address");
    else
        addresses_add(&dump->addresses, id);
    if (dump->addresses.count > JAVA_MAX_OBJECTS && !in->has_failed) {
        error_set(in->error, "%s has more than the limit of %s objects", in->name,
                  format_count(JAVA_MAX_OBJECTS).text);
        in->has_failed = true;
    }
}

static void read_segment(struct java_dump *dump, struct hprof *in)
{
    while (hprof_left_in_record(in) > 0) {
        enum hprof_entry tag = hprof_number(in, 1);
        if (is_object_entry(tag)) {
            struct object_head head = read_object_head(in, tag);
            hprof_skip(in, head.values_size);
            add_object(dump, in, head.id);
        } else if (tag == HPROF_CLASS_DUMP) {
            add_object(dump, in, read_class(in, dump));
        } else {
            array_push(&dump->dumped_roots, read_root(in, tag));
        }
    }
}

bool survey_dump(struct java_dump *dump, struct hprof *in)
{
    dump->id_size = in->id_size;
    classes_start(dump);
    bool is_whole = false;
    for (enum hprof_record tag; hprof_next_record(in, &tag);) {
        switch (tag) {
        case HPROF_UTF8:
            read_symbol(dump, in);
            break;
        case HPROF_LOAD_CLASS:
            read_class_name(dump, in);
            break;
        case HPROF_FRAME:
            read_frame(dump, in);
            break;
        case HPROF_TRACE:
            read_trace(dump, in);
            break;
        case HPROF_HEAP_DUMP:
        case HPROF_HEAP_DUMP_SEGMENT:
            read_segment(dump, in);
            is_whole = tag == HPROF_HEAP_DUMP;
            break;
        case HPROF_HEAP_DUMP_END:
            is_whole = true;
            break;
        default:
            /* Skipping it might leave out a part of the heap, and call the rest all. */
            hprof_damaged(in, "a record is of a kind that HotSpot does not write");
        }
    }
    if (!is_whole)
        hprof_cut_short(in);
    if (!in->has_failed)
        classes_link(dump, in);
    addresses_number(&dump->addresses);
    return !in->has_failed;
}
