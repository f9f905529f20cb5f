#include "report/holders/jvm/references.h"

struct search {
    struct java_dump *dump;
    enum hold_level level;
    uint32_t *holds;
    ARRAY(uint32_t) stack;
    ARRAY(uint32_t) incidental; /* reached before that level's turn */
};

static inline void arrive(struct search *search, uint32_t object)
{
    uint8_t *mark = &search->dump->marks[object];
    if ((*mark & MARK_LEVEL) == LEVEL_NONE) {
        *mark = (*mark & ~MARK_LEVEL) | search->level;
        array_push(&search->stack, object);
    }
    search->holds[object] += (*mark & MARK_LEVEL) == search->level;
}

static inline void visit(void *context, struct reference reference)
{
    struct search *search = context;
    struct java_dump *dump = search->dump;
    enum hold_level level = dump->fields.items[reference.field].level;
    if (level == LEVEL_NONE || !may_hold(dump, reference))
        return;
    if (level <= search->level && level < LEVEL_SOFT)
        arrive(search, reference.object);
    else if (level_of(dump, reference.object) != LEVEL_NONE)
        return;
    else if (level == LEVEL_INCIDENTAL)
        array_push(&search->incidental, reference.object);
    else
        root_refer(dump, MAX(level, search->level) == LEVEL_SOFT ? SOFT_ROOT : FINALIZER_ROOT,
                   reference.object, FIELD_ROOT);
}

static void spread(struct search *search)
{
    while (search->stack.count > 0)
        each_reference(search->dump, search->stack.items[--search->stack.count], visit, search);
}

uint32_t *find_levels(struct java_dump *dump)
{
    struct search search = {.dump = dump,
                            .holds = large_calloc(dump->object_count, sizeof *search.holds)};
    for (; search.level < LEVEL_NONE; search.level++) {
        if (search.level == LEVEL_INCIDENTAL) {
            array_each(object, &search.incidental)
                arrive(&search, *object);
            spread(&search);
        }
        array_each(root, &dump->roots) {
            /* The soft root gains references on the way. */
            for (size_t i = 0; root->level == search.level && i < root->references.count; i++) {
                visit(&search, root->references.items[i]);
                spread(&search);
            }
        }
    }
    array_free(&search.stack);
    array_free(&search.incidental);
    return search.holds;
}
