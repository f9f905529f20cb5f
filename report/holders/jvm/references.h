/* What an object refers to, and which of that it holds. */
#ifndef HOLDERS_JVM_REFERENCES_H
#define HOLDERS_JVM_REFERENCES_H

#include "report/holders/jvm/dump.h"

#include <sys/param.h>

typedef void reference_visitor(void *context, struct reference reference);

/* Inlined, so that the visitor is too. */
static inline __attribute__((always_inline)) void each_reference(const struct java_dump *dump,
                                                                 uint32_t index,
                                                                 reference_visitor *visit,
                                                                 void *context)
{
    struct object object = dump->objects[index];
    const struct java_class *class = &dump->classes.items[object.class];
    if (class->kind == CLASS_ARRAY) {
        for (const uint32_t *at = &dump->slots.items[object.detail + 1]; *at != NO_OBJECT; at++)
            visit(context, (struct reference){*at, FIELD_ELEMENT});
    }
    for (size_t i = 0; i < class->slots.count; i++) {
        uint32_t target = dump->slots.items[object.detail + i];
        if (target != NO_OBJECT)
            visit(context, (struct reference){target, class->slots.items[i].field});
    }

    uint32_t loader =
        (class->kind == CLASS_MIRROR ? &dump->classes.items[object.detail] : class)->loader;
    if (loader != NO_OBJECT)
        visit(context, (struct reference){dump->loaders.items[loader].object, FIELD_LOADER});
    if (class->traits & IS_LOADER && (loader = loader_index(dump, index)) != NO_OBJECT) {
        array_each(reference, &dump->loaders.items[loader].references)
            visit(context, *reference);
    }
}

static inline enum hold_level level_of(const struct java_dump *dump, uint32_t object)
{
    return dump->marks[object] & MARK_LEVEL;
}

static inline bool may_hold(const struct java_dump *dump, struct reference reference)
{
    return !(dump->marks[reference.object] & MARK_ANCHOR) || reference.field == FIELD_ANCHOR;
}

/* Whether a reference from something of this level is on one of its object's firmest paths. Soft
 * and final referents have roots of their own instead. */
static inline bool holds(const struct java_dump *dump, enum hold_level from,
                         struct reference reference)
{
    enum hold_level level = dump->fields.items[reference.field].level;
    return level < LEVEL_SOFT && MAX(from, level) == level_of(dump, reference.object) &&
           may_hold(dump, reference);
}

/* levels.c: marks each object with its level. Returns how many references hold each, which the
 * caller frees. */
uint32_t *find_levels(struct java_dump *dump);

#endif
