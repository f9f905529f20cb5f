/* A ThreadLocal's values lie in the threads, and the ThreadLocal is only their key:
 *
 *   Thread.threadLocals -> table -> Entry -+- value
 *                                          `- referent (weak) -> ThreadLocal <- Service.BUFFER
 *
 * Each becomes a root, named for the field that refers to it. */
#include "report/holders/jvm/dump.h"

struct thread_local_value {
    uint32_t key, value;
};

struct search {
    ARRAY(struct thread_local_value) values;
    struct id_table fields; /* for each key, the field that refers to it, or 0 */
    size_t unnamed;
};

static void add_values(struct java_dump *dump, struct search *search, uint32_t map)
{
    uint32_t table = field_target(dump, map, "table");
    if (class_of(dump, table)->kind != CLASS_ARRAY || dump->marks[table] & MARK_OPENED)
        return;
    dump->marks[table] |= MARK_OPENED;
    for (uint32_t *entry = &dump->slots.items[dump->objects[table].detail + 1]; *entry != NO_OBJECT;
         entry++) {
        uint32_t key = field_target(dump, *entry, "referent");
        array_push(&search->values,
                   (struct thread_local_value){key, field_target(dump, *entry, "value")});
        if (key != NO_OBJECT)
            id_table_put(&search->fields, key, 0);
    }
}

static void offer(struct java_dump *dump, struct search *search, uint32_t object, uint32_t field)
{
    if (object != NO_OBJECT && dump->marks[object] & MARK_WANTED &&
        dump->fields.items[field].shown && dump->fields.items[field].level == LEVEL_STATIC) {
        id_table_put(&search->fields, object, field);
        dump->marks[object] &= ~MARK_WANTED;
        search->unnamed--;
    }
}

static void find_fields(struct java_dump *dump, struct search *search)
{
    array_each(value, &search->values) {
        if (value->key != NO_OBJECT)
            dump->marks[value->key] |= MARK_WANTED;
    }
    search->unnamed = search->fields.values.count;
    for (uint32_t i = 0; i < dump->fields.count; i++)
        offer(dump, search, addresses_find(&dump->addresses, dump->fields.items[i].value), i);
    for (uint32_t object = 0; object < dump->object_count && search->unnamed > 0; object++) {
        const struct java_class *class = class_of(dump, object);
        for (size_t i = 0; i < class->slots.count; i++)
            offer(dump, search, dump->slots.items[dump->objects[object].detail + i],
                  class->slots.items[i].field);
    }
}

static const char *name_of(struct java_dump *dump, const struct search *search, uint32_t key)
{
    if (key == NO_OBJECT)
        return "the value of a ThreadLocal that is gone";
    uint32_t index = id_table_get(&search->fields, key, 0);
    const struct field *field = &dump->fields.items[index];
    return index == 0 ? dump_text(dump, "a %s", class_of(dump, key)->name)
                      : dump_text(dump, "ThreadLocal %s.%s", dump->classes.items[field->class].name,
                                  field->name);
}

void add_thread_locals(struct java_dump *dump)
{
    struct search search = {0};
    array_each(thread, &dump->threads) {
        if (!(dump->marks[thread->object] & MARK_ANCHOR))
            continue;
        add_values(dump, &search, field_target(dump, thread->object, "threadLocals"));
        add_values(dump, &search, field_target(dump, thread->object, "inheritableThreadLocals"));
    }
    find_fields(dump, &search);
    array_each(value, &search.values) {
        struct root root = {.name = name_of(dump, &search, value->key)};
        root_refer(dump, add_java_root(dump, root, LEVEL_THREAD), value->value, FIELD_ROOT);
    }
    array_free(&search.values);
    id_table_free(&search.fields);
}
