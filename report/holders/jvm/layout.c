/* A dump says what fields an object has, but not how large it is. That depends on the JVM's version
 * and flags: the header has 8, 12 or 16 bytes, and a reference 4 or 8. But most objects lie right
 * before another, so the layout is the one that best explains the gaps between their addresses. */
#include "report/base/text.h"
#include "report/holders/jvm/dump.h"

#include <sys/param.h>

enum { LARGEST_ALIGNMENT = 256 };

/* HotSpot adds fields or padding to these, which no dump lists. */
static const char *const ENLARGED[] = {
    "java.lang.ClassLoader",
    "java.lang.Module",
    "java.lang.Thread",
    "java.lang.invoke.MemberName",
    "java.lang.invoke.ResolvedMethodName",
    "java.util.concurrent.ConcurrentHashMap$CounterCell",
    "java.util.concurrent.atomic.Striped64$Cell",
};

/* A Class object's pointers to the JVM's records, and two counts. */
enum { MIRROR_EXTRA = 24 };

/* The padding around contended fields, and a few words. */
enum { MOST_ENLARGEMENT = 2 * 128 + 32 };

static unsigned value_size(const struct layout *layout, enum hprof_type type)
{
    return type == HPROF_OBJECT ? layout->reference : 1U << type % 4;
}

/* Where some fields end, if they are laid out from `start`. */
static uint64_t lay_out(const struct java_dump *dump, const struct layout *layout, uint64_t start,
                        uint32_t first, uint32_t end)
{
    uint64_t wide = 0, narrow = 0, references = 0;
    for (uint32_t i = first; i < end; i++) {
        enum hprof_type type = dump->fields.items[i].type;
        unsigned size = value_size(layout, type);
        *(type == HPROF_OBJECT ? &references : size == 8 ? &wide : &narrow) += size;
    }
    if (layout->fills_gaps)
        return start + wide + narrow + references;

    /* Wide fields, narrow ones, references. Only the gap before the wide ones is filled. */
    uint64_t gap = wide > 0 ? start % 8 : 0;
    if (narrow > 0)
        narrow -= MIN(narrow, gap);
    else
        references -= MIN(references, gap);
    return roundup(start + gap + wide + narrow, layout->reference) + references;
}

static int compare_depths(const void *a, const void *b, void *context)
{
    const struct java_class *classes = context;
    return (int)classes[*(const uint32_t *)a].depth - (int)classes[*(const uint32_t *)b].depth;
}

/* Sets each class's size. `order` has superclasses first. Returns how well the gaps agree. */
static int64_t try_layout(struct java_dump *dump, const struct layout *layout,
                          const uint32_t *order, uint64_t *ends)
{
    int64_t score = 0;
    for (size_t i = 0; i < dump->classes.count; i++) {
        struct java_class *class = &dump->classes.items[order[i]];
        uint64_t start = class->super == NO_CLASS ? layout->header : ends[class->super];
        ends[order[i]] = lay_out(dump, layout, start, class->first_field, class->end_field);
        class->size = roundup(ends[order[i]], layout->alignment);
        if (class->least_gap)
            score += (class->size == class->least_gap) - (class->size > class->least_gap);
    }
    return score;
}

static void choose_layout(struct java_dump *dump, const uint32_t *order, uint64_t *ends)
{
    /* The usual ones are first, and win a tie. */
    static const struct layout layouts[] = {
        {12, 4, .fills_gaps = true},  {12, 8, .fills_gaps = true},  {8, 4, .fills_gaps = true},
        {8, 8, .fills_gaps = true},   {16, 8, .fills_gaps = true},  {16, 4, .fills_gaps = true},
        {12, 4, .fills_gaps = false}, {16, 8, .fills_gaps = false}, {16, 4, .fills_gaps = false},
        {8, 4, .fills_gaps = false},
    };
    int64_t best = INT64_MIN;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct layout layout = layouts[i];
        layout.alignment = 1U << __builtin_ctzll(dump->addresses.bits_used | LARGEST_ALIGNMENT);
        int64_t score = try_layout(dump, &layout, order, ends);
        if (score > best) {
            best = score;
            dump->layout = layout;
        }
    }
    try_layout(dump, &dump->layout, order, ends);

    /* Before JDK 22, the elements of any array began at a multiple of 8. */
    unsigned tight = dump->layout.header + 4;
    dump->layout.array_header = dump->least_array_header == tight ? tight : roundup(tight, 8);
}

static bool is_enlarged(const struct java_dump *dump, const struct java_class *class)
{
    for (;; class = &dump->classes.items[class->super]) {
        if (IS_AMONG(class->name, ENLARGED))
            return true;
        if (class->super == NO_CLASS)
            return false;
    }
}

void find_layout(struct java_dump *dump)
{
    uint32_t *order = xcalloc(dump->classes.count, sizeof *order);
    uint64_t *ends = xcalloc(dump->classes.count, sizeof *ends);
    for (uint32_t i = 0; i < dump->classes.count; i++)
        order[i] = i;
    qsort_r(order, dump->classes.count, sizeof *order, compare_depths, dump->classes.items);
    choose_layout(dump, order, ends);
    free(order);
    free(ends);

    const struct layout *layout = &dump->layout;
    uint32_t bare_mirror = 0;
    array_each(class, &dump->classes) {
        if (class->kind == CLASS_PLAIN && class->name == dump->classes.items[MIRROR_CLASS].name)
            bare_mirror = class->size += MIRROR_EXTRA;
        if (class->least_gap > class->size && class->least_gap - class->size <= MOST_ENLARGEMENT &&
            is_enlarged(dump, class))
            class->size = class->least_gap;
        if (class->kind == CLASS_ARRAY)
            class->size = layout->reference;
    }
    for (enum hprof_type type = HPROF_BOOLEAN; type < HPROF_TYPE_COUNT; type++)
        dump->classes.items[type].size = value_size(layout, type);
    array_each(class, &dump->classes) {
        class->mirror_size = bare_mirror;
        /* HotSpot lists some of its own references as static fields, with names in <brackets>. */
        for (uint32_t i = class->first_static; i < class->first_field; i++) {
            const struct field *field = &dump->fields.items[i];
            class->mirror_size += field->name[0] == '<' ? 0 : value_size(layout, field->type);
        }
    }
}

uint64_t object_size(const struct java_dump *dump, uint32_t index)
{
    struct object object = dump->objects[index];
    const struct java_class *class = &dump->classes.items[object.class];
    if (class->kind == CLASS_PLAIN)
        return class->size;
    uint64_t size, mask = dump->layout.alignment - 1;
    if (class->kind == CLASS_MIRROR) {
        size = dump->classes.items[object.detail].mirror_size;
    } else {
        uint64_t length =
            class->kind == CLASS_ARRAY ? dump->slots.items[object.detail] : object.detail;
        size = dump->layout.array_header + length * class->size;
    }
    return (size + mask) & ~mask;
}
