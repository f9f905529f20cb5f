#include "report/profile/residence.h"

#include <math.h>

/* A page for its descriptor, and one or a few for its first calls. */
static const double USUAL_THREAD_STACK = 16 << 10;

bool process_has_residence(const struct process *process)
{
    if (!process_fact(process, FACT_EXTENTS))
        return false;
    array_each(reading, &process->vitals) {
        if (vitals_has(reading, VITAL_MAPPINGS_RESIDENT))
            return true;
    }
    /* A brief descendant takes no readings. */
    return process->vitals.count == 0 || process->state == PROCESS_SNAPSHOT;
}

static bool is_mapping_of_type(const struct stack *stack, const char *type)
{
    return stack->heap == HEAP_MMAP && strcmp(stack->type, type) == 0;
}

bool is_thread_stack(const struct stack *stack)
{
    return is_mapping_of_type(stack, TYPE_THREAD_STACK);
}

static inline struct stack_residence *entry_of(struct residence *residence, uint32_t stack)
{
    if (!residence->place_plus_one[stack]) {
        array_push(&residence->stacks,
                   (struct stack_residence){
                       .stack = stack, .share = 1, .own_share = NAN, .outside_share = NAN});
        residence->place_plus_one[stack] = residence->stacks.count;
    }
    return &residence->stacks.items[residence->place_plus_one[stack] - 1];
}

static struct stack_residence *doubt(struct residence *residence, uint32_t stack)
{
    struct stack_residence *entry = entry_of(residence, stack);
    if (!entry->is_doubtful)
        array_push(&residence->doubtful, entry - residence->stacks.items);
    entry->is_doubtful = true;
    return entry;
}

static double share_of(double resident, double seen)
{
    return fmin(1, fmax(0, resident / seen));
}

static void add_own_sighting(struct stack_residence *stack, const struct sighting *sighting)
{
    stack->seen += sighting->bytes;
    stack->resident += sighting->resident;
    if (stack->seen > 0)
        stack->own_share = share_of(stack->resident, stack->seen);
}

/* Until a stack is first seen, the best guess is what will be found then. */
struct residence residence_open(const struct profile *profile, const struct process *process)
{
    struct residence residence = {
        .profile = profile,
        .process = process,
        .place_plus_one = xcalloc(profile->stacks.count, sizeof(uint32_t)),
    };
    array_each(sighting, &process->sightings) {
        if (sighting->stack == NONE || sighting->bytes <= 0)
            continue;
        struct stack_residence *stack = doubt(&residence, sighting->stack);
        if (isnan(stack->own_share))
            stack->own_share = share_of(sighting->resident, sighting->bytes);
    }
    return residence;
}

void residence_close(struct residence *residence)
{
    array_free(&residence->stacks);
    array_free(&residence->doubtful);
    array_free(&residence->overridden);
    free(residence->place_plus_one);
}

static void add_tick(struct residence *residence, const struct tick *tick)
{
    for (size_t i = 0; i < tick->change_count; i++) {
        const struct change *change = &residence->process->changes.items[tick->first_change + i];
        struct stack_residence *stack = entry_of(residence, change->stack);
        prefetch_changes(change);
        if (change->heap != HEAP_MMAP && i + 1 < tick->change_count &&
            change_is_undone_by(change, change + 1)) {
            i++;
            continue;
        }
        stack->live += change_sign(change) * change->amount->bytes;
        stack->objects += change_sign(change) * change->amount->objects;
        residence->live[change->heap] += change_sign(change) * change->amount->bytes;
        if (change->heap == HEAP_MMAP || (stack->live != 0 && !has_small_blocks(stack)))
            doubt(residence, change->stack);
    }
    if (tick->change_count > 0)
        residence->last_change = tick->end;
}

static void add_sighting(struct residence *residence, const struct sighting *sighting)
{
    if (sighting->stack == NONE) {
        array_each(stack, &residence->overridden)
            entry_of(residence, *stack)->outside_share = NAN;
        residence->overridden.count = 0;
    } else if (sighting->from_outside) {
        doubt(residence, sighting->stack)->outside_share =
            share_of(sighting->resident, sighting->bytes);
        array_push(&residence->overridden, sighting->stack);
    } else {
        add_own_sighting(doubt(residence, sighting->stack), sighting);
    }
}

/* The most that can be resident now: the peak at the first reading that came late enough. */
static double ceiling_of(struct residence *residence)
{
    const struct process *process = residence->process;
    bool last_is_final =
        process->state == PROCESS_SNAPSHOT || process->ending.kind == ENDING_EXITED;
    for (; residence->readings < process->vitals.count; residence->readings++) {
        const struct vitals *reading = &process->vitals.items[residence->readings];
        double since = (double)reading->time_us / 1e6 - residence->last_change;
        bool is_final = last_is_final && reading == array_last(&process->vitals) &&
                        since > -EXTENT_YOUTH_MS / 1e3;
        if (vitals_has(reading, VITAL_RESIDENT_PEAK) && (is_final || since > EXTENT_YOUTH_MS / 1e3))
            return (double)(reading->value[VITAL_RESIDENT_PEAK] + reading->value[VITAL_SWAPPED]);
    }
    return INFINITY;
}

/* NAN if it is anyone's guess. */
static double known_share(const struct stack *stack, const struct stack_residence *entry)
{
    if (is_mapping_of_type(stack, TYPE_ALLOCATOR))
        return 0;
    if (stack->heap == HEAP_POOL) /* its pages are looked up with its chunks' */
        return 1;
    if (!isnan(entry->outside_share) || !isnan(entry->own_share))
        return isnan(entry->outside_share) ? entry->own_share : entry->outside_share;
    if (is_thread_stack(stack))
        return entry->live > 0 ? share_of(entry->objects * USUAL_THREAD_STACK, entry->live) : 0;
    return is_collected(stack->heap) || entry->live <= 0 ||
                   (stack->heap != HEAP_MMAP && has_small_blocks(entry))
               ? 1
               : NAN;
}

static bool takes_pages_of_its_own(enum heap heap)
{
    return !is_collected(heap) && heap != HEAP_POOL;
}

static void set_shares(struct residence *residence)
{
    /* Format 1.0 does not say which mappings hold the heap. */
    bool mappings_are_apart = process_fact(residence->process, FACT_EXTENTS);
    double known = 0, unknown = 0;
    for (enum heap heap = 0; heap < HEAP_COUNT; heap++)
        known += takes_pages_of_its_own(heap) ? residence->live[heap] : 0;
    array_each(place, &residence->doubtful) {
        struct stack_residence *entry = &residence->stacks.items[*place];
        const struct stack *stack = &residence->profile->stacks.items[entry->stack];
        entry->share = known_share(stack, entry);
        known -= takes_pages_of_its_own(stack->heap) ? entry->live : 0;
        if (stack->heap == HEAP_MMAP && !mappings_are_apart)
            entry->share = 1;
        else if (isnan(entry->share))
            unknown += entry->live;
        else if (takes_pages_of_its_own(stack->heap))
            known += entry->share * entry->live;
    }
    double error = 3 * sqrt(fmax(0, known) * residence->process->interval);
    double room = ceiling_of(residence) - fmax(0, known - error);
    array_each(place, &residence->doubtful) {
        struct stack_residence *entry = &residence->stacks.items[*place];
        entry->share = isnan(entry->share) ? share_of(room, unknown) : entry->share;
    }
}

void residence_advance(struct residence *residence, double time)
{
    const double rounding = 1e-9;
    const struct process *process = residence->process;
    while (residence->ticks < process->ticks.count &&
           process->ticks.items[residence->ticks].end <= time + rounding)
        add_tick(residence, &process->ticks.items[residence->ticks++]);
    while (residence->sightings < process->sightings.count &&
           process->sightings.items[residence->sightings].time <= time + rounding)
        add_sighting(residence, &process->sightings.items[residence->sightings++]);
    set_shares(residence);
}
