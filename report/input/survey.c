#include "report/input/survey.h"

#include "format/extents.h"
#include "report/base/map.h"
#include "report/input/proc.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    CLASS_EFFORT = 2 * 1000 * 1000, /* about 20 ms */
    MOST_PLACES = 64 * 1024,        /* they are in the order of a hash, so any are a fair sample */
    MOST_STACKS = 64,
    LEAST_CHANGE = 64 * 1024,
};

struct survey {
    int memory;
    struct prober prober;
    struct map index;
    struct stack_surveys stacks;
    double resident[EXTENT_KINDS];
};

static long read_at(int file, void *buffer, size_t size, uint64_t offset)
{
    return pread(file, buffer, size, (off_t)offset);
}

static void add_to_stack(struct survey *survey, const struct extent *before,
                         const struct extent *now)
{
    uint32_t index = map_intern(&survey->index, &now->stack, sizeof now->stack, NULL);
    if (index >= survey->stacks.count)
        array_push(&survey->stacks, (struct stack_survey){.stack = now->stack});
    struct stack_survey *stack = &survey->stacks.items[index];
    stack->bytes += now->bytes;
    stack->resident += now->resident;
    if (before->state == EXTENT_RECORDED) {
        stack->recorded_bytes += before->bytes;
        stack->recorded_resident += before->resident;
    }
}

/* The process may be changing the list, so an extent can be torn. */
static bool is_sound(const struct extent *extent, enum extent_class class)
{
    const uint64_t address_space = 1ULL << 48;
    return extent->start != 0 && extent->start < address_space && extent->size < address_space &&
           extent->bytes < address_space && extent->kind < EXTENT_KINDS &&
           extent_class_of(extent) == class;
}

static void survey_class(struct survey *survey, const struct extent_list *list,
                         enum extent_class class)
{
    size_t places = MIN(list->classes[class].capacity, MOST_PLACES), probed = 0;
    uint64_t count = list->classes[class].count;
    struct extent *extents = xcalloc(places, sizeof *extents);
    double resident[EXTENT_KINDS] = {0};
    if (count == 0 || read_at(survey->memory, extents, places * sizeof *extents,
                              list->classes[class].address) != (long)(places * sizeof *extents))
        places = 0;
    survey->prober.effort = CLASS_EFFORT;
    for (size_t i = 0; i < places && survey->prober.effort > 0; i++) {
        struct extent now = extents[i];
        if (!is_sound(&now, class) ||
            !extent_probe(&survey->prober, &now, (int64_t)(CLASS_EFFORT / 2 / count)))
            continue;
        add_to_stack(survey, &extents[i], &now);
        resident[now.kind] += (double)now.resident;
        probed++;
    }
    for (size_t kind = 0; probed > 0 && kind < EXTENT_KINDS; kind++)
        survey->resident[kind] += resident[kind] * fmax(1, (double)count / (double)probed);
    free(extents);
}

/* Against what a reader would make of the stack without this survey. */
static double change_of(const struct stack_survey *stack)
{
    if (stack->recorded_bytes == 0)
        return (double)stack->bytes;
    double share = (double)stack->recorded_resident / (double)stack->recorded_bytes;
    return fabs((double)stack->resident - share * (double)stack->bytes);
}

static int by_falling_change(const void *left, const void *right)
{
    double a = change_of(left), b = change_of(right);
    return (a < b) - (a > b);
}

static int open_in_proc(long pid, const char *name)
{
    return open(proc_path(pid, name).text, O_RDONLY | O_CLOEXEC);
}

static void survey_list(struct survey *survey, const struct extent_list *list,
                        struct vitals *vitals, struct stack_surveys *changed)
{
    survey->prober.has_forked = list->has_forked;
    survey->prober.lazily_freed = vitals_has(vitals, VITAL_LAZILY_FREED)
                                      ? vitals->value[VITAL_LAZILY_FREED]
                                      : LAZILY_FREED_UNKNOWN;
    for (enum extent_class class = 0; class < EXTENT_CLASSES; class ++)
        survey_class(survey, list, class);
    /* Its pages read as absent while it exits. */
    if (read_at(survey->memory, &(char){0}, 1, 0) == 0)
        return;
    vitals_set(vitals, VITAL_MAPPINGS_RESIDENT, (uint64_t)survey->resident[EXTENT_MAPPING]);
    vitals_set(vitals, VITAL_THREAD_STACKS, (uint64_t)survey->resident[EXTENT_THREAD_STACK]);
    array_sort(&survey->stacks, by_falling_change);
    array_each(stack, &survey->stacks) {
        if (changed->count < MOST_STACKS && change_of(stack) >= LEAST_CHANGE)
            array_push(changed, *stack);
    }
}

void survey_from_outside(long pid, const struct identity *identity, struct vitals *vitals,
                         struct stack_surveys *changed)
{
    if (identity->extents == 0)
        return;
    struct survey survey = {.memory = open_in_proc(pid, "mem"),
                            .prober = {.read = read_at, .page_map = open_in_proc(pid, "pagemap")}};
    struct extent_list list;
    if (survey.memory >= 0 && survey.prober.page_map >= 0 &&
        read_at(survey.memory, &list, sizeof list, identity->extents) == sizeof list &&
        list.start_us == identity->start_us)
        survey_list(&survey, &list, vitals, changed);
    if (survey.memory >= 0)
        close(survey.memory);
    if (survey.prober.page_map >= 0)
        close(survey.prober.page_map);
    map_free(&survey.index);
    array_free(&survey.stacks);
}
