/* Threads, and the locals of their frames. A thread's name is a String, so it goes by its id. */
#include "format/java_names.h"
#include "report/holders/jvm/dump.h"

struct local {
    uint32_t object, thread, depth;
    enum hold_level level;
    const struct java_frame *frame; /* or NULL */
};

/* NULL if there is none. */
static const struct java_frame *frame_at(const struct java_dump *dump, uint32_t thread,
                                         uint32_t depth)
{
    uint64_t first = id_table_get(&dump->traces, thread, UINT64_MAX);
    if (first == UINT64_MAX || depth >= dump->trace_frames.items[first])
        return NULL;
    uint64_t index =
        id_table_get(&dump->frame_indexes, dump->trace_frames.items[first + 1 + depth], UINT64_MAX);
    return index == UINT64_MAX ? NULL : &dump->frames.items[index];
}

const struct java_class *frame_class(const struct java_dump *dump, const struct java_frame *frame)
{
    return &dump->classes.items[id_table_get(&dump->class_serials, frame->class_serial, 0)];
}

const char *frame_function(struct java_dump *dump, const struct java_frame *frame)
{
    struct java_place place;
    java_place_name(&place, span_of(frame_class(dump, frame)->name),
                    span_of(symbol_text(dump, frame->method)), span_of(""));
    return strings_add(dump->strings, place.function);
}

/* Returns the names of the threads, by serial number. Virtual ones are too many to tell apart. */
static struct id_table add_thread_objects(struct java_dump *dump)
{
    struct id_table ids = {0}, names = {0};
    array_each(thread, &dump->threads)
        id_table_put(&ids, thread->object, thread->long_value);
    array_each(root, &dump->dumped_roots) {
        uint32_t object = addresses_find(&dump->addresses, root->id);
        if (root->kind != HPROF_ROOT_THREAD_OBJECT || object == NO_OBJECT)
            continue;
        const char *class = class_of(dump, object)->name;
        const char *name = dump_text(dump, "a running %s", class);
        root_refer(dump, add_java_root(dump, (struct root){.name = name}, LEVEL_THREAD), object,
                   FIELD_ANCHOR);
        if (strcmp(class, "java.lang.VirtualThread") != 0)
            id_table_put(&names, root->thread,
                         (uintptr_t)dump_text(dump, "thread %llu",
                                              (unsigned long long)id_table_get(&ids, object, 0)));
    }
    id_table_free(&ids);
    return names;
}

/* For one object in one thread, the outermost of the program's own frames is first. */
static int compare_locals(const void *a, const void *b)
{
    const struct local *left = a, *right = b;
    if (left->object != right->object)
        return left->object < right->object ? -1 : 1;
    if (left->thread != right->thread)
        return left->thread < right->thread ? -1 : 1;
    if (left->level != right->level)
        return left->level < right->level ? -1 : 1;
    return (left->depth < right->depth) - (left->depth > right->depth);
}

static void add_local(struct java_dump *dump, const struct local *local,
                      const struct id_table *names)
{
    struct root root = {.name = "a JNI local reference",
                        .thread = (const char *)id_table_get(names, local->thread, 0)};
    if (local->frame)
        root.name = dump_text(dump, "a local of %s", frame_function(dump, local->frame));
    if (local->frame && local->frame->line > 0) {
        root.file = symbol_text(dump, local->frame->file);
        root.line = local->frame->line;
    }
    root_refer(dump, add_java_root(dump, root, local->level), local->object, FIELD_ROOT);
}

void add_java_threads(struct java_dump *dump)
{
    struct id_table names = add_thread_objects(dump);
    ARRAY(struct local) locals = {0};
    array_each(root, &dump->dumped_roots) {
        if (root->kind != HPROF_ROOT_JAVA_FRAME && root->kind != HPROF_ROOT_JNI_LOCAL &&
            root->kind != HPROF_ROOT_NATIVE_STACK && root->kind != HPROF_ROOT_THREAD_BLOCK)
            continue;
        const struct java_frame *frame = frame_at(dump, root->thread, root->depth);
        bool is_own = frame && !is_jdk_class(frame_class(dump, frame));
        array_push(&locals,
                   (struct local){addresses_find(&dump->addresses, root->id), root->thread,
                                  root->depth, is_own ? LEVEL_OWN_LOCAL : LEVEL_JDK_LOCAL, frame});
    }
    /* What is passed down as an argument belongs to the caller. */
    array_sort(&locals, compare_locals);
    array_each(local, &locals) {
        if (local == locals.items || local[-1].object != local->object ||
            local[-1].thread != local->thread)
            add_local(dump, local, &names);
    }
    array_free(&locals);
    id_table_free(&names);
}
