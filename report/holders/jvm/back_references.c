#include "report/holders/jvm/back_references.h"

#include "report/holders/jvm/references.h"

enum { MOST_PARENTS = 4, DEEPEST = 24, MOST_REFERENCES = 10000 };

struct parent {
    uint32_t object, back_references;
};

struct search {
    const struct java_dump *dump;
    const uint32_t *awaited, *states;
    enum hold_level level;
    struct parent parents[MOST_PARENTS];
    unsigned parent_count, depth, references;
};

static void visit(void *context, struct reference reference);

/* NOLINTBEGIN(misc-no-recursion): no deeper than DEEPEST */
static void descend(struct search *search, uint32_t object)
{
    search->depth++;
    each_reference(search->dump, object, visit, search);
    search->depth--;
}

/* What lies under a parent counts for those above it only if the parent is theirs alone. */
static bool descend_as_parent(struct search *search, uint32_t object, uint32_t expected)
{
    struct parent before[MOST_PARENTS];
    memcpy(before, search->parents, sizeof before);
    search->parents[search->parent_count++] = (struct parent){object, 0};
    descend(search, object);
    bool is_closed = search->parents[--search->parent_count].back_references == expected;
    if (!is_closed)
        memcpy(search->parents, before, sizeof before);
    return is_closed;
}

static void visit(void *context, struct reference reference)
{
    struct search *search = context;
    uint32_t object = reference.object;
    if (search->references == MOST_REFERENCES)
        return;
    search->references++;
    if (level_of(search->dump, object) != search->level ||
        !holds(search->dump, search->level, reference))
        return;
    for (unsigned i = 0; i < search->parent_count; i++) {
        if (search->parents[i].object == object) {
            search->parents[i].back_references++;
            return;
        }
    }
    if (search->states[object] != 0 || search->depth == DEEPEST)
        return;
    if (search->awaited[object] == 1)
        descend(search, object);
    else if (search->parent_count < MOST_PARENTS)
        descend_as_parent(search, object, search->awaited[object] - 1);
}
/* NOLINTEND(misc-no-recursion) */

bool awaits_only_back_references(const struct java_dump *dump, const uint32_t *awaited,
                                 const uint32_t *states, uint32_t object)
{
    struct search search = {dump, awaited, states, .level = level_of(dump, object)};
    return descend_as_parent(&search, object, awaited[object]);
}
