#include "report/profile/named_stacks.h"

#include "report/base/progress.h"

#include <math.h>

/* For each name, the first name that has the same label. */
static uint32_t *first_with_label(char *const *labels, size_t count)
{
    uint32_t *first = xcalloc(count, sizeof *first), *by_label = xcalloc(count, sizeof *by_label);
    struct map seen = {0};
    for (uint32_t i = 0; i < count; i++) {
        bool added;
        uint32_t label = map_intern(&seen, labels[i], strlen(labels[i]), &added);
        if (added)
            by_label[label] = i;
        first[i] = by_label[label];
    }
    map_free(&seen);
    free(by_label);
    return first;
}

static int compare_stacks(const void *left, const void *right, void *context)
{
    const struct named_stack *a = left, *b = right;
    char *const *labels = context;
    for (uint32_t i = 0; i < a->depth && i < b->depth; i++) {
        if (a->names[i] != b->names[i])
            return strcmp(labels[a->names[i]], labels[b->names[i]]);
    }
    return (a->depth > b->depth) - (a->depth < b->depth);
}

static void add_path(struct named_stacks *result, const struct path *path, const uint32_t *first,
                     double value)
{
    uint32_t *names = xcalloc(path->depth, sizeof *names);
    for (uint32_t i = 0; i < path->depth; i++)
        names[i] = first[path->steps[i].name];
    bool added;
    uint32_t index = map_intern(&result->index, names, path->depth * sizeof *names, &added);
    free(names);
    if (added)
        array_push(&result->stacks,
                   (struct named_stack){result->index.keys.items[index].bytes, path->depth, 0});
    result->stacks.items[index].value += value;
}

static void round_values(struct named_stacks *result)
{
    /* Each rounding error is carried to the next stack, so that the total stays true. */
    size_t kept = 0;
    double carried = 0;
    array_each(stack, &result->stacks) {
        double exact = stack->value + carried;
        stack->value = rint(exact);
        carried = exact - stack->value;
        if (stack->value != 0)
            result->stacks.items[kept++] = *stack;
    }
    result->stacks.count = kept;
}

struct named_stacks named_stacks_of(const struct view *view, char *const *labels)
{
    PROGRESS("Summing stacks");
    struct named_stacks result = {0};
    struct estimate *estimates = view_estimates(view);
    uint32_t *first = first_with_label(labels, view->names.count);
    array_reserve(&result.stacks, view->paths.count);
    for (size_t i = 0; i < view->paths.count; i++) {
        if (estimates[i].value != 0)
            add_path(&result, &view->paths.items[i], first, estimates[i].value);
    }
    free(first);
    free(estimates);
    qsort_r(result.stacks.items, result.stacks.count, sizeof *result.stacks.items, compare_stacks,
            (void *)labels);
    round_values(&result);
    return result;
}

void named_stacks_free(struct named_stacks *stacks)
{
    array_free(&stacks->stacks);
    map_free(&stacks->index);
}
