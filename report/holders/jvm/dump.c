#include "report/holders/jvm/dump.h"

void id_table_put(struct id_table *table, uint64_t id, uint64_t value)
{
    bool added;
    uint32_t index = map_intern(&table->ids, &id, sizeof id, &added);
    if (added)
        array_push(&table->values, value);
    table->values.items[index] = value;
}

uint64_t id_table_get(const struct id_table *table, uint64_t id, uint64_t otherwise)
{
    uint32_t index = map_find(&table->ids, &id, sizeof id);
    return index == MAP_ABSENT ? otherwise : table->values.items[index];
}

void id_table_free(struct id_table *table)
{
    map_free(&table->ids);
    array_free(&table->values);
}

const char *symbol_text(const struct java_dump *dump, uint64_t id)
{
    return (const char *)id_table_get(&dump->symbol_texts, id, (uintptr_t) "?");
}

const struct java_class *class_of(const struct java_dump *dump, uint32_t object)
{
    return &dump->classes.items[object == NO_OBJECT ? 0 : dump->objects[object].class];
}

uint32_t field_target(const struct java_dump *dump, uint32_t object, const char *field)
{
    const struct java_class *class = class_of(dump, object);
    for (size_t i = class->slots.count; i-- > 0;) {
        if (strcmp(dump->fields.items[class->slots.items[i].field].name, field) == 0)
            return dump->slots.items[dump->objects[object].detail + i];
    }
    return NO_OBJECT;
}

void dump_free_objects(struct java_dump *dump)
{
    addresses_free(&dump->addresses);
    array_free(&dump->slots);
    free(dump->objects);
    free(dump->marks);
    dump->objects = NULL;
    dump->marks = NULL;
}

void java_dump_free(struct java_dump *dump)
{
    dump_free_objects(dump);
    strings_free(&dump->symbols);
    struct id_table *tables[] = {&dump->symbol_texts,  &dump->class_indexes, &dump->class_serials,
                                 &dump->frame_indexes, &dump->traces,        &dump->loader_indexes};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        id_table_free(tables[i]);
    array_each(class, &dump->classes)
        array_free(&class->slots);
    array_each(loader, &dump->loaders)
        array_free(&loader->references);
    array_each(root, &dump->roots)
        array_free(&root->references);
    map_free(&dump->root_index);
    array_free(&dump->frames);
    array_free(&dump->trace_frames);
    array_free(&dump->dumped_roots);
    array_free(&dump->classes);
    array_free(&dump->fields);
    array_free(&dump->buffers);
    array_free(&dump->threads);
    array_each(table, &dump->sample_tables)
        array_free(&table->words);
    array_free(&dump->sample_tables);
    array_free(&dump->loaders);
    array_free(&dump->roots);
}
