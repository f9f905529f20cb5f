/* A Java heap, as the files of this folder share it.
 *
 *   survey -> classes -> objects -> layout -> roots -> levels -> groups -> describe
 *   `---- the file, twice ------'
 *
 * Of the program's data, only references, arrays' lengths and a few of the JDK's numbers are ever
 * read. No String is. */
#ifndef HOLDERS_JVM_DUMP_H
#define HOLDERS_JVM_DUMP_H

#include "report/holders/graph/holders.h"
#include "report/holders/graph/large.h"
#include "report/holders/jvm/addresses.h"
#include "report/holders/jvm/hprof.h"

#define NO_CLASS UINT32_MAX

/* It leaves room in the graph for the roots. */
#define JAVA_MAX_OBJECTS 500000000

/* How firmly something holds. Only an object's firmest paths count. */
enum hold_level {
    LEVEL_STATIC, /* also ordinary fields */
    LEVEL_THREAD, /* threads, ThreadLocals, lasting class loaders and JNI's global references */
    LEVEL_OWN_LOCAL,
    LEVEL_JDK_LOCAL,
    LEVEL_INCIDENTAL, /* a list's links backwards; the JVM's own references */
    LEVEL_SOFT,
    LEVEL_FINALIZER,
    LEVEL_NONE,
};

/* A way in which one object refers to another. */
struct field {
    const char *name;  /* as declared */
    const char *shown; /* on a path, or NULL to look through it */
    uint32_t class;    /* that declares it */
    enum hprof_type type;
    enum hold_level level;
    bool is_inside; /* it leads from one part of a collection to another */
    bool is_key;    /* of a map */
    uint64_t value; /* of a static one: the object's id */
};

/* The first fields are not declared anywhere. */
enum {
    FIELD_ROOT,
    FIELD_ANCHOR, /* from a root to an object that nothing else can be said to hold */
    FIELD_ELEMENT,
    FIELD_LOADER, /* from an object, by way of its class */
    FIELD_CLASS,  /* from a loader */
    FIELD_SOFT_REFERENT,
    FIELD_FINAL_REFERENT,
    FIELD_NATIVE_MEMORY,
    FIRST_DECLARED_FIELD,
};

struct reference {
    uint32_t object, field;
};

struct references {
    struct reference *items;
    size_t count, capacity;
};

enum class_kind { CLASS_PLAIN, CLASS_ARRAY, CLASS_PRIMITIVE_ARRAY, CLASS_MIRROR };

/* What a class is, or inherits from. */
enum {
    IS_LOADER = 1 << 0,
    IS_THREAD = 1 << 1,
    IS_DIRECT_BUFFER = 1 << 2,
    IS_SOFT_REFERENCE = 1 << 3,
    IS_FINAL_REFERENCE = 1 << 4,
    IS_COLLECTION = 1 << 5,
    IS_SET = 1 << 6,
    IS_NODE = 1 << 7, /* of a collection */
};

/* A reference among an instance's values. */
struct slot {
    uint32_t offset, field;
};

struct java_class {
    uint64_t id, super_id, loader_id;
    const char *name; /* java.util.HashMap$Node, byte[] */
    enum class_kind kind;
    unsigned traits;
    uint32_t super;
    uint32_t first_static, first_field, end_field; /* those that it declares */
    uint32_t depth;                                /* 1 for Object; 0 until it is known */
    uint64_t values_size;                          /* of an instance, in the file */
    bool is_dumped, has_slots;
    ARRAY(struct slot) slots;
    uint32_t long_offset, int_offset; /* plus 1, of the values for a struct numbers; or 0 */
    uint32_t loader;    /* an index, unless the class can never be unloaded: NO_OBJECT */
    uint32_t least_gap; /* from an instance to the next object, or 0 */
    uint32_t size;      /* in the heap: of an instance, or of an array's element */
    uint32_t mirror_size;
};

/* The first classes are those of primitive arrays, by their elements' type. Then come these. */
enum { MIRROR_CLASS = HPROF_TYPE_COUNT, NATIVE_MEMORY_CLASS, FIRST_DUMPED_CLASS };

struct object {
    uint32_t class;
    /* Where its references start in `slots`. An array's come after its length, and end with
     * NO_OBJECT. For a primitive array, the length. For a Class object, the class. */
    uint32_t detail;
};

struct loader {
    uint32_t object;
    bool is_lasting, is_running;
    struct references references; /* to its classes and their static fields' values */
};

struct java_frame {
    uint64_t method, file; /* ids of symbols */
    uint32_t class_serial;
    int32_t line;
};

/* A root as the file gives it. */
struct dumped_root {
    enum hprof_entry kind;
    uint32_t thread, depth;
    uint64_t id, handle;
};

struct java_root {
    struct root root;
    enum hold_level level;
    struct references references;
};

enum { SOFT_ROOT, FINALIZER_ROOT };

/* From a direct buffer, its address and capacity. From a thread, its id. */
struct numbers {
    uint32_t object;
    uint32_t int_value;
    uint64_t long_value;
    uint32_t node; /* of a buffer's memory */
};

/* A table from the file's ids or serial numbers to values. */
struct id_table {
    struct map ids;
    ARRAY(uint64_t) values;
};

/* What follows the magic of format/java_samples.h. */
struct sample_table {
    uint64_t id;
    ARRAY(uint64_t) words;
};

struct layout {
    unsigned header, reference, alignment, array_header;
    bool fills_gaps; /* a class's fields go into its superclass's padding, since JDK 15 */
};

struct java_dump {
    struct strings *strings;
    unsigned id_size;
    struct strings symbols;
    struct id_table symbol_texts, class_indexes, class_serials, frame_indexes, traces;
    ARRAY(struct java_frame) frames;
    ARRAY(uint64_t) trace_frames; /* for each trace: how many frames, and their ids */
    ARRAY(struct dumped_root) dumped_roots;
    ARRAY(struct java_class) classes;
    ARRAY(struct field) fields;

    struct addresses addresses;
    uint32_t object_count;
    struct object *objects;
    ARRAY(uint32_t) slots;
    ARRAY(struct numbers) buffers, threads;
    ARRAY(struct sample_table) sample_tables;
    uint32_t least_array_header; /* that the gaps after arrays of bytes allow, or 0 */
    struct layout layout;

    struct id_table loader_indexes; /* by object */
    ARRAY(struct loader) loaders;
    ARRAY(struct java_root) roots;
    struct map root_index;
    uint8_t *marks; /* for each object */
};

/* An object's mark is its level, and these. */
enum {
    MARK_LEVEL = 7,
    MARK_ANCHOR = 1 << 3, /* only FIELD_ANCHOR holds it */
    MARK_OPENED = 1 << 4, /* a table of ThreadLocals that has been read */
    MARK_WANTED = 1 << 5, /* a ThreadLocal that has no name yet */
    MARK_GROUPED = 1 << 6,
    MARK_CLOSED = 1 << 7, /* the holds that are still to come are back references */
};

/* dump.c */
void id_table_put(struct id_table *table, uint64_t id, uint64_t value);
uint64_t id_table_get(const struct id_table *table, uint64_t id, uint64_t otherwise);
void id_table_free(struct id_table *table);
const char *symbol_text(const struct java_dump *dump, uint64_t id);
#define dump_text(dump, ...) strings_format((dump)->strings, __VA_ARGS__)
void dump_free_objects(struct java_dump *dump);
void java_dump_free(struct java_dump *dump);

/* The class of an object, which may be NO_OBJECT; then it is an empty class. */
const struct java_class *class_of(const struct java_dump *dump, uint32_t object);

/* What an instance's field refers to, or NO_OBJECT. Of two namesakes, it takes the superclass's. */
uint32_t field_target(const struct java_dump *dump, uint32_t object, const char *field);

/* The index of the loader that this object is, or NO_OBJECT. */
static inline uint32_t loader_index(const struct java_dump *dump, uint32_t object)
{
    return id_table_get(&dump->loader_indexes, object, NO_OBJECT);
}

/* survey.c: the first reading, for names, classes, roots and the objects' addresses. */
bool survey_dump(struct java_dump *dump, struct hprof *in);

/* classes.c */
void classes_start(struct java_dump *dump);
uint32_t class_with_id(struct java_dump *dump, uint64_t id);
void classes_link(struct java_dump *dump, struct hprof *in);
void class_find_slots(struct java_dump *dump, struct hprof *in, struct java_class *class);
bool is_jdk_class(const struct java_class *class);

/* objects.c: the second reading, for the references. */
bool read_objects(struct java_dump *dump, struct hprof *in);

/* layout.c */
void find_layout(struct java_dump *dump);
uint64_t object_size(const struct java_dump *dump, uint32_t object);

/* roots.c */
uint32_t add_java_root(struct java_dump *dump, struct root root, enum hold_level level);
void root_refer(struct java_dump *dump, uint32_t root, uint32_t object, uint32_t field);
void find_java_roots(struct java_dump *dump, struct holders *holders);

/* threads.c */
const struct java_class *frame_class(const struct java_dump *dump, const struct java_frame *frame);
const char *frame_function(struct java_dump *dump, const struct java_frame *frame);
void add_java_threads(struct java_dump *dump);

/* thread_locals.c */
void add_thread_locals(struct java_dump *dump);

#endif
