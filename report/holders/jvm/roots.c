/* Static fields, class loaders and JNI's references.
 *
 * A static field is a root only if its class can never be unloaded. Otherwise it belongs to its
 * loader, and every object of the loader's classes keeps that, so a path shows what pins it. */
#include "report/base/text.h"
#include "report/holders/jvm/dump.h"

uint32_t add_java_root(struct java_dump *dump, struct root root, enum hold_level level)
{
    root.name = strings_add(dump->strings, root.name);
    uintptr_t key[] = {(uintptr_t)root.name, (uintptr_t)root.thread, level};
    bool added;
    uint32_t index = map_intern(&dump->root_index, key, sizeof key, &added);
    if (added)
        array_push(&dump->roots, (struct java_root){.root = root, .level = level});
    return index;
}

void root_refer(struct java_dump *dump, uint32_t root, uint32_t object, uint32_t field)
{
    if (object == NO_OBJECT)
        return;
    array_push(&dump->roots.items[root].references, (struct reference){object, field});
    if (field == FIELD_ANCHOR)
        dump->marks[object] |= MARK_ANCHOR;
}

static void make_lasting(struct java_dump *dump, uint32_t object)
{
    for (uint32_t index; (index = loader_index(dump, object)) != NO_OBJECT &&
                         !dump->loaders.items[index].is_lasting;
         object = field_target(dump, object, "parent"))
        dump->loaders.items[index].is_lasting = true;
}

static void find_loaders(struct java_dump *dump)
{
    array_each(class, &dump->classes) {
        uint32_t object = addresses_find(&dump->addresses, class->loader_id);
        if (!(class_of(dump, object)->traits & IS_LOADER))
            continue;
        class->loader = id_table_get(&dump->loader_indexes, object, dump->loaders.count);
        if (class->loader == dump->loaders.count) {
            id_table_put(&dump->loader_indexes, object, class->loader);
            array_push(&dump->loaders, (struct loader){.object = object});
        }
    }
    array_each(loader, &dump->loaders) {
        const char *name = class_of(dump, loader->object)->name;
        if (starts_with(name, "jdk.internal.loader.ClassLoaders$") ||
            starts_with(name, "sun.misc.Launcher$"))
            make_lasting(dump, loader->object);
    }
}

/* For each class's name, how many loaders have defined it. */
static struct id_table count_namesakes(const struct java_dump *dump)
{
    struct id_table counts = {0};
    array_each(class, &dump->classes) {
        uintptr_t name = (uintptr_t) class->name;
        id_table_put(&counts, name, id_table_get(&counts, name, 0) + class->is_dumped);
    }
    return counts;
}

/* Launchers such as Spring Boot's load the program itself with a loader of their own. A loader
 * whose code is running is taken for such a one, unless that code was loaded more than once. */
static void find_running_loaders(struct java_dump *dump, struct holders *holders)
{
    enum { MOST_NOTES = 3 };
    struct id_table namesakes = count_namesakes(dump);
    size_t notes = 0;
    /* A thread's outermost frames come last. */
    for (size_t i = dump->frames.count; i-- > 0;) {
        const struct java_frame *frame = &dump->frames.items[i];
        const struct java_class *class = frame_class(dump, frame);
        if (class->loader == NO_OBJECT || dump->loaders.items[class->loader].is_lasting)
            continue;
        struct loader *loader = &dump->loaders.items[class->loader];
        const char *function = frame_function(dump, frame);
        if (is_jdk_class(class) || id_table_get(&namesakes, (uintptr_t) class->name, 0) > 1) {
            struct root root = {.name = dump_text(dump, "a thread running %s", function)};
            if (!loader->is_running)
                root_refer(dump, add_java_root(dump, root, LEVEL_OWN_LOCAL), loader->object,
                           FIELD_ROOT);
            loader->is_running = true;
            continue;
        }
        make_lasting(dump, loader->object);
        if (notes++ < MOST_NOTES)
            holders_note(holders,
                         "A thread is running %s, and so pins its class loader, a %s. The static "
                         "fields of that loader's classes are shown as roots.",
                         function, class_of(dump, loader->object)->name);
    }
    id_table_free(&namesakes);
}

static void add_class(struct java_dump *dump, struct java_class *class, uint32_t classes_root)
{
    if (class->loader != NO_OBJECT && dump->loaders.items[class->loader].is_lasting)
        class->loader = NO_OBJECT;
    struct loader *loader = class->loader == NO_OBJECT ? NULL : &dump->loaders.items[class->loader];
    uint32_t mirror = addresses_find(&dump->addresses, class->id);
    if (!loader)
        root_refer(dump, classes_root, mirror, FIELD_ANCHOR);
    else if (mirror != NO_OBJECT)
        array_push(&loader->references, (struct reference){mirror, FIELD_CLASS});

    for (uint32_t i = class->first_static; i < class->first_field; i++) {
        struct field *field = &dump->fields.items[i];
        uint32_t object = addresses_find(&dump->addresses, field->value);
        if (object == NO_OBJECT)
            continue;
        /* Such as <resolved_references>: the constants that the class's code has used. An enum's
         * $VALUES only repeats its constants. */
        bool is_internal = field->name[0] == '<' || ends_with(field->name, "$VALUES");
        field->level = is_internal ? LEVEL_INCIDENTAL : LEVEL_STATIC;
        field->shown = is_internal ? NULL : dump_text(dump, "%s.%s", class->name, field->name);
        if (loader)
            array_push(&loader->references, (struct reference){object, i});
        else if (is_internal)
            root_refer(dump, classes_root, object, FIELD_ROOT);
        else
            root_refer(dump, add_java_root(dump, (struct root){.name = field->shown}, LEVEL_STATIC),
                       object, FIELD_ROOT);
    }
}

static void add_handles(struct java_dump *dump)
{
    uint32_t internal =
        add_java_root(dump, (struct root){.name = "the JVM itself"}, LEVEL_INCIDENTAL);
    array_each(root, &dump->dumped_roots) {
        uint32_t object = addresses_find(&dump->addresses, root->id);
        if (root->kind == HPROF_ROOT_JNI_GLOBAL && object != NO_OBJECT) {
            const char *name =
                dump_text(dump, "a JNI global reference to %s", class_of(dump, object)->name);
            root_refer(dump, add_java_root(dump, (struct root){.name = name}, LEVEL_THREAD), object,
                       FIELD_ROOT);
        } else if (root->kind == HPROF_ROOT_MONITOR_USED || root->kind == HPROF_ROOT_UNKNOWN ||
                   root->kind == HPROF_ROOT_STICKY_CLASS) {
            root_refer(dump, internal, object, FIELD_ROOT);
        }
    }
}

void find_java_roots(struct java_dump *dump, struct holders *holders)
{
    dump->marks = memset(large_calloc(dump->object_count, 1), LEVEL_NONE, dump->object_count);
    add_java_root(dump,
                  (struct root){.name = "nothing but soft references, which the JVM may clear"},
                  LEVEL_SOFT);
    add_java_root(dump, (struct root){.name = "nothing: waiting for the finalizer"},
                  LEVEL_FINALIZER);

    find_loaders(dump);
    find_running_loaders(dump, holders);
    uint32_t classes =
        add_java_root(dump, (struct root){.name = "loaded classes"}, LEVEL_INCIDENTAL);
    array_each(class, &dump->classes)
        add_class(dump, class, classes);
    array_each(loader, &dump->loaders) {
        if (!loader->is_lasting)
            continue;
        const char *name = dump_text(dump, "class loader %s", class_of(dump, loader->object)->name);
        root_refer(dump, add_java_root(dump, (struct root){.name = name}, LEVEL_THREAD),
                   loader->object, FIELD_ANCHOR);
    }
    add_handles(dump);
    add_java_threads(dump);
    add_thread_locals(dump);
}
