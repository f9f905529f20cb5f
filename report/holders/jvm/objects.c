#include "format/java_samples.h"
#include "report/holders/jvm/entries.h"

enum { RECENT_CLASSES = 1024 };

struct reading {
    struct java_dump *dump;
    struct hprof *in;
    uint32_t recent[RECENT_CLASSES]; /* indexes, by a hash of their ids */
};

static struct java_class *find_class(struct reading *reading, uint64_t id, enum class_kind kind)
{
    struct java_class *classes = reading->dump->classes.items;
    uint32_t *recent = &reading->recent[id / LEAST_ALIGNMENT % RECENT_CLASSES];
    if (classes[*recent].id != id)
        *recent = id_table_get(&reading->dump->class_indexes, id, 0);
    /* An array's class is not always dumped, but it is always named. */
    if (classes[*recent].kind == kind && (classes[*recent].is_dumped || kind == CLASS_ARRAY))
        return &classes[*recent];
    hprof_damaged(reading->in, "an object's class is missing");
    return NULL;
}

static void keep_least(uint32_t *least, uint32_t value)
{
    if (value > 0 && (*least == 0 || value < *least))
        *least = value;
}

static struct object add_slots(struct reading *reading, const struct java_class *class,
                               uint64_t count)
{
    struct java_dump *dump = reading->dump;
    if (dump->slots.count + count >= GRAPH_MAX_EDGES / 2 && !reading->in->has_failed) {
        error_set(reading->in->error, "%s has more than the limit of two billion references",
                  reading->in->name);
        reading->in->has_failed = true;
    }
    return (struct object){class - dump->classes.items, dump->slots.count};
}

static void read_instance(struct reading *reading, const struct object_head *head, uint32_t object)
{
    struct java_dump *dump = reading->dump;
    struct java_class *class = find_class(reading, head->class, CLASS_PLAIN);
    if (!class)
        return;
    if (head->values_size != class->values_size || head->values_size > HPROF_BUFFER_SIZE) {
        hprof_damaged(reading->in, "an object does not fit its class");
        return;
    }
    if (!class->has_slots)
        class_find_slots(dump, reading->in, class);
    keep_least(&class->least_gap, addresses_gap(&dump->addresses, head->id));
    dump->objects[object] = add_slots(reading, class, class->slots.count);
    const uint8_t *values = hprof_take(reading->in, head->values_size);
    array_each(slot, &class->slots) {
        uint64_t id = hprof_number_at(values + slot->offset, dump->id_size);
        array_push(&dump->slots, addresses_find(&dump->addresses, id));
    }

    if (!class->long_offset)
        return;
    struct numbers numbers = {
        .object = object,
        .int_value = class->int_offset ? hprof_number_at(values + class->int_offset - 1, 4) : 0,
        .long_value = hprof_number_at(values + class->long_offset - 1, 8)};
    if (class->traits & IS_DIRECT_BUFFER)
        array_push(&dump->buffers, numbers);
    else if (class->traits & IS_THREAD)
        array_push(&dump->threads, numbers);
}

/* Its nulls are left out. */
static void read_array(struct reading *reading, const struct object_head *head, uint32_t object)
{
    struct java_dump *dump = reading->dump;
    const struct java_class *class = find_class(reading, head->class, CLASS_ARRAY);
    if (!class)
        return;
    dump->objects[object] = add_slots(reading, class, head->length + 2ULL);
    array_push(&dump->slots, head->length);
    for (uint32_t i = 0; i < head->length && !reading->in->has_failed; i++) {
        uint32_t element = addresses_find(&dump->addresses, hprof_id(reading->in));
        if (element != NO_OBJECT)
            array_push(&dump->slots, element);
    }
    array_push(&dump->slots, NO_OBJECT);
}

static void read_primitive_array(struct reading *reading, const struct object_head *head,
                                 uint32_t object)
{
    struct java_dump *dump = reading->dump;
    struct hprof *in = reading->in;
    dump->objects[object] = (struct object){head->class, head->length};
    uint32_t gap = head->class == HPROF_BYTE ? addresses_gap(&dump->addresses, head->id) : 0;
    if (gap > head->length)
        keep_least(&dump->least_array_header, gap - head->length);

    if (head->class != HPROF_LONG || head->length == 0) {
        hprof_skip(in, head->values_size);
    } else if (hprof_number(in, 8) != JAVA_SAMPLES_MAGIC) {
        hprof_skip(in, head->values_size - 8);
    } else {
        array_push(&dump->sample_tables, (struct sample_table){.id = head->id});
        for (uint32_t i = 1; i < head->length && !in->has_failed; i++)
            array_push(&array_last(&dump->sample_tables)->words, hprof_number(in, 8));
    }
}

static void read_object(struct reading *reading, enum hprof_entry tag)
{
    struct object_head head = read_object_head(reading->in, tag);
    uint32_t object = addresses_find(&reading->dump->addresses, head.id);
    if (object == NO_OBJECT)
        hprof_damaged(reading->in, "it changed while it was read");
    if (reading->in->has_failed)
        return;
    if (tag == HPROF_INSTANCE_DUMP)
        read_instance(reading, &head, object);
    else if (tag == HPROF_OBJECT_ARRAY_DUMP)
        read_array(reading, &head, object);
    else
        read_primitive_array(reading, &head, object);
}

static void read_segment(struct reading *reading)
{
    struct hprof *in = reading->in;
    while (hprof_left_in_record(in) > 0) {
        enum hprof_entry tag = hprof_number(in, 1);
        if (is_object_entry(tag))
            read_object(reading, tag);
        else if (tag == HPROF_CLASS_DUMP)
            read_class(in, NULL);
        else
            read_root(in, tag);
    }
}

bool read_objects(struct java_dump *dump, struct hprof *in)
{
    dump->object_count = dump->addresses.count;
    dump->objects = large_calloc(dump->object_count, sizeof *dump->objects);
    struct reading reading = {.dump = dump, .in = in};
    if (in->id_size != dump->id_size)
        hprof_damaged(in, "it changed while it was read");
    for (enum hprof_record tag; hprof_next_record(in, &tag);) {
        if (tag == HPROF_HEAP_DUMP || tag == HPROF_HEAP_DUMP_SEGMENT)
            read_segment(&reading);
    }
    for (uint32_t i = FIRST_DUMPED_CLASS; i < dump->classes.count && !in->has_failed; i++) {
        const struct java_class *class = &dump->classes.items[i];
        if (class->is_dumped)
            dump->objects[addresses_find(&dump->addresses, class->id)] =
                (struct object){MIRROR_CLASS, i};
    }
    return !in->has_failed;
}
