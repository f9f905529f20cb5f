#include "report/profile/excerpt.h"

static uint32_t take_function(struct excerpt *excerpt, const struct profile *whole, uint32_t index)
{
    bool added;
    uint32_t own = map_intern(&excerpt->functions, &index, sizeof index, &added);
    if (added)
        array_push(&excerpt->profile.functions, whole->functions.items[index]);
    return own;
}

static uint32_t take_location(struct excerpt *excerpt, const struct profile *whole, uint32_t index)
{
    bool added;
    uint32_t own = map_intern(&excerpt->locations, &index, sizeof index, &added);
    if (!added)
        return own;
    struct location location = whole->locations.items[index];
    for (uint32_t i = 0; i < location.frame_count; i++) {
        struct frame frame = whole->frames.items[location.first_frame + i];
        frame.function = take_function(excerpt, whole, frame.function);
        array_push(&excerpt->profile.frames, frame);
    }
    location.first_frame = excerpt->profile.frames.count - location.frame_count;
    array_push(&excerpt->profile.locations, location);
    return own;
}

static uint32_t take_stack(struct excerpt *excerpt, const struct profile *whole, uint32_t index)
{
    if (index == NONE)
        return NONE;
    bool added;
    uint32_t own = map_intern(&excerpt->stacks, &index, sizeof index, &added);
    if (!added)
        return own;
    struct stack stack = whole->stacks.items[index];
    uint32_t *locations =
        arena_allocate(&excerpt->stack_locations, stack.depth * sizeof *locations);
    for (uint32_t i = 0; i < stack.depth; i++)
        locations[i] = take_location(excerpt, whole, stack.locations[i]);
    stack.locations = locations;
    array_push(&excerpt->profile.stacks, stack);
    return own;
}

/* For an array of anything that has a `stack`. */
#define take_stacks(excerpt, whole, array) \
    array_each(taken, array)               \
    taken->stack = take_stack(excerpt, whole, taken->stack)

void excerpt_make(struct excerpt *excerpt, const struct profile *whole, uint32_t process)
{
    *excerpt = (struct excerpt){.profile = {.strings = whole->strings, .modules = whole->modules}};
    struct process own = process_copy(&whole->processes.items[process]);
    take_stacks(excerpt, whole, &own.changes);
    take_stacks(excerpt, whole, &own.births);
    take_stacks(excerpt, whole, &own.sightings);
    take_stacks(excerpt, whole, &own.lost);
    take_stacks(excerpt, whole, &own.shortages);
    array_free(&own.numbered_stacks);
    array_push(&excerpt->profile.processes, own);
}

void excerpt_free(struct excerpt *excerpt)
{
    struct profile *profile = &excerpt->profile;
    process_free(profile->processes.items);
    array_free(&profile->processes);
    array_free(&profile->functions);
    array_free(&profile->frames);
    array_free(&profile->locations);
    array_free(&profile->stacks);
    array_free(&profile->warnings);
    map_free(&excerpt->stacks);
    map_free(&excerpt->locations);
    map_free(&excerpt->functions);
    arena_free(&excerpt->stack_locations);
}
