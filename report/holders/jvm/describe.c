/* The words for a path: fields, collections and class loaders. */
#include "report/base/text.h"
#include "report/holders/jvm/groups.h"

enum { SHORTEST_CHAIN = 4 };

struct describer {
    struct java_dump *dump;
    struct groups *groups;
    const char *keys, *array, *list, *tree;
    const char **simple_names; /* of collections, by class */
};

static const char *simple_name(struct describer *describer, uint32_t class)
{
    const char **simple = &describer->simple_names[class];
    if (!*simple) {
        const char *name = describer->dump->classes.items[class].name;
        *simple = strings_add(describer->dump->strings, (strrchr(name, '.') ?: name - 1) + 1);
    }
    return *simple;
}

static const char *loader_step(struct java_dump *dump, const struct group *from, uint32_t field,
                               const struct java_class *loader)
{
    const char *shown = dump->fields.items[field].shown;
    if (field == FIELD_LOADER && from->class != MIRROR_CLASS)
        return dump_text(dump, "class loader %s, of a %s", loader->name,
                         dump->classes.items[from->class].name);
    return shown ? dump_text(dump, "%s, class loader %s", shown, loader->name)
                 : dump_text(dump, "class loader %s", loader->name);
}

static const char *shape_of(struct describer *describer, const struct group *group)
{
    const struct java_class *class = &describer->dump->classes.items[group->class];
    if (class->traits & IS_COLLECTION)
        return simple_name(describer, group->class);
    if (group->is_part)
        return NULL;
    if (class->kind == CLASS_ARRAY)
        return describer->array;
    if (group->is_linked && group->count >= SHORTEST_CHAIN)
        return group->is_forked ? describer->tree : describer->list;
    return NULL;
}

/* An array that begins a holder is not its own element, nor is a collection's lock or queue, or
 * the buffer that an element is a slice of. */
static bool is_no_element(const struct java_class *class, const struct field *field,
                          const struct group *from)
{
    if (class->kind == CLASS_ARRAY)
        return field->shown || from->class == NO_CLASS;
    return starts_with(class->name, "java.lang.ref.ReferenceQueue") ||
           starts_with(class->name, "java.util.concurrent.locks.") ||
           (field->is_inside && strcmp(field->name, "att") == 0);
}

/* What is shared, only softly held, or waits for the finalizer is no one collection. And one of
 * mixed elements is not called after one of them. */
static void correct_shapes(struct holders *holders, const struct graph *graph)
{
    uint64_t *elements = xcalloc(holders->all.count, sizeof *elements);
    array_each(holding, &holders->holdings)
        elements[holding->holder] += holding->elements;
    for (size_t i = 0; i < holders->all.count; i++) {
        struct holder *holder = &holders->all.items[i];
        if (holder->kind == HOLDER_SHARED ||
            strcmp(holder->name, graph->roots.items[SOFT_ROOT].name) == 0 ||
            strcmp(holder->name, graph->roots.items[FINALIZER_ROOT].name) == 0) {
            holder->shape = NULL;
            holder->elements = (struct share){0};
        } else if (holder->elements.name && 5 * holder->elements.blocks < 4 * elements[i]) {
            holder->elements = (struct share){"objects of several types", 0, elements[i]};
        }
    }
    free(elements);
}

static void describe(void *context, struct arrival arrival, struct description *description)
{
    struct describer *describer = context;
    struct java_dump *dump = describer->dump;
    struct group *group = &describer->groups->all.items[arrival.node];
    const struct group *from = &describer->groups->all.items[arrival.from];
    const struct java_class *class = &dump->classes.items[group->class];
    const struct field *field = &dump->fields.items[arrival.label];

    /* An array in a collection's own field is its table. One in a node or a table is an element. */
    bool is_from_node =
        from->class != NO_CLASS && dump->classes.items[from->class].traits & IS_NODE;
    bool is_table = class->kind != CLASS_PLAIN || class->traits & IS_COLLECTION;
    group->is_part = class->traits & IS_NODE || (field->is_inside && !is_from_node && is_table);
    group->is_in_set = class->traits & IS_SET || (group->is_part && from->is_in_set);

    description->type = class->name;
    description->more_blocks = group->count - 1;
    description->field = field->shown;
    description->container = shape_of(describer, group);
    description->is_storage =
        group->is_part || class->traits & IS_COLLECTION || is_no_element(class, field, from);
    description->is_generic = true;
    if (field->is_key && !from->is_in_set) {
        description->field = describer->keys;
        description->is_essential = true;
    }
    if (class->traits & IS_LOADER && arrival.label != FIELD_ANCHOR) {
        description->field = loader_step(dump, from, arrival.label, class);
        description->is_essential = true;
    }
    if (!description->field && from->has_no_elements) {
        description->container = NULL;
        description->is_storage = group->has_no_elements = true;
    } else if (!description->is_storage) {
        group->has_no_elements = class->kind == CLASS_ARRAY || class->traits & IS_LOADER;
    }
    /* A static field of a class that can be unloaded. */
    description->is_essential |= field->value != 0;
}

void describe_groups(struct holders *holders, struct java_dump *dump, struct groups *groups,
                     struct graph *graph, const struct sampled_node *samples, size_t sample_count)
{
    struct describer describer = {dump,
                                  groups,
                                  strings_add(dump->strings, "keys"),
                                  strings_add(dump->strings, "array"),
                                  strings_add(dump->strings, "list"),
                                  strings_add(dump->strings, "tree"),
                                  xcalloc(dump->classes.count, sizeof(const char *))};
    holders_find(holders, graph,
                 &(struct heap_reader){describe, &describer, samples, sample_count});
    correct_shapes(holders, graph);
    free(describer.simple_names);
}
