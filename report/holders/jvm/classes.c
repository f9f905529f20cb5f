/* Classes and their fields, and what is known of the JDK's. */
#include "report/base/text.h"
#include "report/holders/jvm/dump.h"

enum { DEEPEST_INHERITANCE = 1000 };

/* Their fields, their subclasses' in the JDK, and their nested classes' are looked through. */
static const char *const COLLECTIONS[] = {
    "java.util.AbstractCollection",
    "java.util.AbstractMap",
    "java.util.Dictionary",
    "java.util.Collections$SynchronizedCollection",
    "java.util.Collections$SynchronizedMap",
    "java.util.Collections$UnmodifiableCollection",
    "java.util.Collections$UnmodifiableMap",
    "java.util.Collections$CheckedCollection",
    "java.util.Collections$CheckedMap",
    "java.util.concurrent.ConcurrentHashMap$CollectionView",
    "java.util.concurrent.CopyOnWriteArrayList",
    "java.util.concurrent.atomic.AtomicReferenceArray",
};

static const struct {
    const char *name;
    unsigned traits;
} TRAITS[] = {
    {"java.lang.ClassLoader", IS_LOADER},
    {"java.lang.Thread", IS_THREAD},
    {"java.nio.DirectByteBuffer", IS_DIRECT_BUFFER},
    {"java.lang.ref.SoftReference", IS_SOFT_REFERENCE},
    {"java.lang.ref.FinalReference", IS_FINAL_REFERENCE},
    {"java.util.AbstractSet", IS_SET},
    {"java.util.concurrent.ConcurrentHashMap$KeySetView", IS_SET},
};

/* Objects that are no more than a wrapping: their fields are looked through too. */
static const char *const WRAPPERS[] = {
    "java.lang.String",
    "java.lang.AbstractStringBuilder",
    "java.lang.Thread$FieldHolder",
    "java.math.BigInteger",
    "java.nio.ByteBuffer",
    "java.util.BitSet",
    "java.util.Optional",
    "java.util.concurrent.atomic.AtomicReference",
};

/* In the JDK, these lead to what is also reached from the front, or to a view that leads back. */
static const char *const LINKS_BACK[] = {"prev",   "before", "after",  "last",    "tail",
                                         "parent", "keySet", "values", "entrySet"};

static const char *const NODE_ENDINGS[] = {"$Node",    "$Entry", "$TreeNode",
                                           "$TreeBin", "$Index", "$ForwardingNode"};

bool is_jdk_class(const struct java_class *class)
{
    return class->loader_id == 0 || starts_with(class->name, "java.") ||
           starts_with(class->name, "jdk.");
}

static void add_made_up_class(struct java_dump *dump, const char *name, enum class_kind kind)
{
    array_push(&dump->classes, (struct java_class){.name = strings_add(dump->strings, name),
                                                   .kind = kind,
                                                   .super = NO_CLASS,
                                                   .loader = NO_OBJECT});
}

void classes_start(struct java_dump *dump)
{
    static const char *const arrays[HPROF_TYPE_COUNT] = {
        [HPROF_BOOLEAN] = "boolean[]", [HPROF_CHAR] = "char[]", [HPROF_FLOAT] = "float[]",
        [HPROF_DOUBLE] = "double[]",   [HPROF_BYTE] = "byte[]", [HPROF_SHORT] = "short[]",
        [HPROF_INT] = "int[]",         [HPROF_LONG] = "long[]"};
    for (size_t i = 0; i < HPROF_TYPE_COUNT; i++)
        add_made_up_class(dump, arrays[i] ?: "?", CLASS_PRIMITIVE_ARRAY);
    add_made_up_class(dump, "java.lang.Class", CLASS_MIRROR);
    add_made_up_class(dump, "native memory", CLASS_PRIMITIVE_ARRAY);
    for (size_t i = 0; i < FIRST_DECLARED_FIELD; i++)
        array_push(&dump->fields, (struct field){.name = "", .class = NO_CLASS});
    dump->fields.items[FIELD_SOFT_REFERENT].level = LEVEL_SOFT;
    dump->fields.items[FIELD_FINAL_REFERENT].level = LEVEL_FINALIZER;
    dump->fields.items[FIELD_NATIVE_MEMORY].is_inside = true;
}

uint32_t class_with_id(struct java_dump *dump, uint64_t id)
{
    uint32_t index = id_table_get(&dump->class_indexes, id, dump->classes.count);
    if (index == dump->classes.count) {
        add_made_up_class(dump, "?", CLASS_PLAIN);
        array_last(&dump->classes)->id = id;
        id_table_put(&dump->class_indexes, id, index);
    }
    return index;
}

static unsigned own_traits(const char *name)
{
    unsigned traits = IS_AMONG(name, COLLECTIONS) ? IS_COLLECTION : 0;
    for (size_t i = 0; i < COUNT_OF(TRAITS); i++)
        traits |= strcmp(name, TRAITS[i].name) == 0 ? TRAITS[i].traits : 0;
    const char *nested = strrchr(name, '$');
    if (starts_with(name, "java.util.") && nested && IS_AMONG(nested, NODE_ENDINGS))
        traits |= IS_NODE;
    return traits;
}

static bool is_field(const struct java_dump *dump, const struct field *field, const char *class,
                     const char *name)
{
    return strcmp(field->name, name) == 0 &&
           strcmp(dump->classes.items[field->class].name, class) == 0;
}

/* The compiler makes up the fields in which a lambda or an inner class keeps what it uses. */
static const char *step_for(struct java_dump *dump, const struct java_class *class,
                            const char *field)
{
    const char *lambda = strstr(class->name, "$$Lambda");
    if (is_jdk_class(class))
        return field;
    if (lambda && starts_with(field, "arg$"))
        return dump_text(dump, "captured by a lambda in %.*s", (int)(lambda - class->name),
                         class->name);
    if (starts_with(field, "val$"))
        return dump_text(dump, "%s, captured by %s", field + strlen("val$"), class->name);
    return starts_with(field, "this$") ? dump_text(dump, "the outer object of %s", class->name)
                                       : field;
}

static void treat_field(struct java_dump *dump, const struct java_class *class, struct field *field)
{
    bool in_collection =
        starts_with(class->name, "java.util.") && class->traits & (IS_COLLECTION | IS_NODE);
    field->is_inside = in_collection || IS_AMONG(class->name, WRAPPERS) ||
                       is_field(dump, field, "java.lang.Thread", "holder") ||
                       is_field(dump, field, "java.nio.DirectByteBuffer", "att");
    field->is_key = in_collection && strcmp(field->name, "key") == 0;
    /* What a wrapping of a thread holds is no part of it. */
    bool is_task = is_field(dump, field, "java.lang.Thread$FieldHolder", "task");
    field->shown = field->is_inside && !is_task ? NULL : step_for(dump, class, field->name);

    if (is_field(dump, field, "java.lang.ref.Reference", "referent") ||
        is_field(dump, field, "java.lang.ref.Reference", "discovered"))
        field->level = LEVEL_NONE;
    else if ((in_collection && IS_AMONG(field->name, LINKS_BACK)) ||
             (class->loader_id == 0 && strcmp(field->name, "prev") == 0) ||
             is_field(dump, field, "java.util.LinkedHashMap", "head") ||
             is_field(dump, field, "jdk.internal.ref.CleanerImpl$PhantomCleanableRef", "action") ||
             is_field(dump, field, "java.lang.ThreadLocal$ThreadLocalMap$Entry", "value"))
        field->level = LEVEL_INCIDENTAL;
}

static void link_class(struct java_dump *dump, struct hprof *in, struct java_class *class)
{
    static const struct java_class none;
    const struct java_class *super =
        class->super == NO_CLASS ? &none : &dump->classes.items[class->super];
    class->depth = super->depth + 1;
    class->traits = super->traits | own_traits(class->name);
    class->values_size = super->values_size;
    for (uint32_t i = class->first_field; i < class->end_field; i++) {
        class->values_size += hprof_type_size(in, dump->fields.items[i].type);
        treat_field(dump, class, &dump->fields.items[i]);
    }
}

void classes_link(struct java_dump *dump, struct hprof *in)
{
    array_each(class, &dump->classes) {
        if (class->super_id)
            class->super = id_table_get(&dump->class_indexes, class->super_id, NO_CLASS);
    }
    struct java_class *chain[DEEPEST_INHERITANCE], *all = dump->classes.items;
    for (uint32_t i = 0; i < dump->classes.count && !in->has_failed; i++) {
        size_t count = 0;
        uint32_t at = i;
        for (; at != NO_CLASS && !all[at].depth && count < COUNT_OF(chain); at = all[at].super)
            chain[count++] = &all[at];
        if (count + (at == NO_CLASS ? 0 : all[at].depth) >= DEEPEST_INHERITANCE)
            hprof_damaged(in, "a class's superclasses do not end");
        while (count > 0)
            link_class(dump, in, chain[--count]);
    }
}

static uint32_t field_for_slot(const struct java_dump *dump, const struct java_class *class,
                               uint32_t field)
{
    if (!is_field(dump, &dump->fields.items[field], "java.lang.ref.Reference", "referent"))
        return field;
    return class->traits & IS_SOFT_REFERENCE    ? FIELD_SOFT_REFERENT
           : class->traits & IS_FINAL_REFERENCE ? FIELD_FINAL_REFERENT
                                                : field;
}

/* In the file, a class's own values come before its superclass's. */
void class_find_slots(struct java_dump *dump, struct hprof *in, struct java_class *class)
{
    uint32_t offset = 0;
    for (uint32_t at = class - dump->classes.items; at != NO_CLASS;) {
        const struct java_class *part = &dump->classes.items[at];
        for (uint32_t i = part->first_field; i < part->end_field; i++) {
            const struct field *field = &dump->fields.items[i];
            if (field->type == HPROF_OBJECT)
                array_push(&class->slots, (struct slot){offset, field_for_slot(dump, class, i)});
            if (field->type == HPROF_LONG && (is_field(dump, field, "java.nio.Buffer", "address") ||
                                              is_field(dump, field, "java.lang.Thread", "tid")))
                class->long_offset = offset + 1;
            if (field->type == HPROF_INT && is_field(dump, field, "java.nio.Buffer", "capacity"))
                class->int_offset = offset + 1;
            offset += hprof_type_size(in, field->type);
        }
        at = part->super;
    }
    class->has_slots = true;
}
