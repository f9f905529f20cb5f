#include "report/profile/distribution.h"

#include "report/profile/ages.h"
#include "report/profile/keys.h"
#include "report/profile/temporary.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

/* The cells as they are being filled. Each path's are chained, by their places plus one. */
struct gathering {
    struct distribution *distribution;
    uint32_t *latest;
    ARRAY(uint32_t) earlier;
    const struct amount *amount; /* the last that was added */
    double block_size;           /* of that */
};

static inline void bin_note_size(struct bin *bin, double block_size, bool is_mixed)
{
    if (is_mixed || (bin->use != BIN_UNUSED && bin->block_size != block_size))
        bin->use = BIN_OF_MIXED_SIZES;
    else if (bin->use == BIN_UNUSED)
        bin->use = BIN_OF_ONE_SIZE;
    bin->block_size = block_size;
}

static void bin_merge(struct bin *sum, const struct bin *part)
{
    bool differ = sum->use != BIN_UNUSED && sum->block_size != part->block_size;
    sum->use = differ ? BIN_OF_MIXED_SIZES : MAX(sum->use, part->use);
    sum->block_size = part->block_size;
    amount_add(&sum->amount, &part->amount);
}

void bin_add(struct bin *bin, const struct change *change, double sign)
{
    bin_note_size(bin, amount_block_size(change->amount), change->has_mixed_sizes);
    amount_add_scaled(&bin->amount, change->amount, sign);
}

static uint32_t add_cell(struct gathering *gathering, uint32_t path, uint32_t number)
{
    struct distribution *distribution = gathering->distribution;
    array_push(&distribution->cells, (struct cell){.path = path, .number = number});
    array_push(&gathering->earlier, gathering->latest[path]);
    return gathering->latest[path] = distribution->cells.count;
}

/* It moves when the next cell is made. */
static inline struct bin *cell_bin(struct gathering *gathering, uint32_t path, uint32_t number)
{
    struct distribution *distribution = gathering->distribution;
    uint32_t link = gathering->latest[path];
    while (link && distribution->cells.items[link - 1].number != number)
        link = gathering->earlier.items[link - 1];
    link = link ?: add_cell(gathering, path, number);
    return &distribution->cells.items[link - 1].bin;
}

/* As bin_add(), but it divides only when the amount is another than the last. */
static inline void add_to_cell(struct gathering *gathering, uint32_t path, uint32_t number,
                               const struct change *change, double sign)
{
    if (!gathering->amount || change->amount != gathering->amount) {
        gathering->amount = change->amount;
        gathering->block_size = amount_block_size(change->amount);
    }
    struct bin *bin = cell_bin(gathering, path, number);
    bin_note_size(bin, gathering->block_size, change->has_mixed_sizes);
    amount_add_scaled(&bin->amount, change->amount, sign);
}

static void add_allocated(struct gathering *gathering, uint32_t path, const struct change *change)
{
    struct distribution *distribution = gathering->distribution;
    bool is_free = change->kind != CHANGE_ALLOCATED;
    bool only_temporary = distribution->view->metric == METRIC_TEMPORARY;
    if (change->is_temporary)
        amount_add(&distribution->temporary, change->amount);
    else if (only_temporary)
        return;
    if (distribution->axis == AXIS_SIZE) {
        if (only_temporary || !is_free)
            add_to_cell(gathering, path, change->size_class, change, 1);
        return;
    }
    if (is_free)
        add_to_cell(gathering, path, change_age_bucket(change->kind), change, 1);
    if (!only_temporary)
        add_to_cell(gathering, path, BIN_REST, change, change_sign(change));
}

/* Once a part of a mapping is gone, nothing says which of its path's mappings lost it. */
static void add_live(struct gathering *gathering, uint32_t path, const struct change *change)
{
    bool is_part = change->amount->objects == 0;
    add_to_cell(gathering, path, is_part ? BIN_REST : change->size_class, change,
                change_sign(change));
}

static void pool_cut_mappings(struct gathering *gathering)
{
    struct cell *cells = gathering->distribution->cells.items;
    array_each(rest, &gathering->distribution->cells) {
        for (uint32_t link = rest->number == BIN_REST ? gathering->latest[rest->path] : 0; link;
             link = gathering->earlier.items[link - 1]) {
            if (&cells[link - 1] == rest)
                continue;
            bin_merge(&rest->bin, &cells[link - 1].bin);
            cells[link - 1].bin = (struct bin){0};
        }
    }
}

static void add_changes(struct gathering *gathering, uint32_t process)
{
    const struct view *view = gathering->distribution->view;
    bool is_cumulative = metric_is_cumulative(view->metric);
    array_each(moment, view_moments(view, process)) {
        if (moment->tick == NONE || !view_counts(view, moment, view->at))
            continue;
        for (struct walk at = walk_of(view, moment); walk_next(&at);) {
            if (is_cumulative)
                add_allocated(gathering, at.path, at.change);
            else
                add_live(gathering, at.path, at.change);
        }
    }
}

static void add_ages(struct gathering *gathering, uint32_t process, double own_time)
{
    struct distribution *distribution = gathering->distribution;
    struct ages ages = ages_of(distribution->view, process, own_time);
    distribution->first_bin = MAX(distribution->first_bin, ages.first_bucket);
    array_each(aged, &ages)
        amount_add(&cell_bin(gathering, aged->path, aged->bucket)->amount, &aged->amount);
    array_free(&ages);
}

static void sum_cells(struct distribution *distribution)
{
    size_t kept = 0;
    array_each(cell, &distribution->cells) {
        struct amount *amount = &cell->bin.amount;
        if (amount->bytes == 0 && amount->objects == 0)
            continue;
        amount->bytes_variance = fmax(0, amount->bytes_variance);
        amount->objects_variance = fmax(0, amount->objects_variance);
        cell->number = MAX(cell->number, distribution->first_bin);
        bin_merge(&distribution->bins[cell->number], &cell->bin);
        amount_add(&distribution->total, amount);
        distribution->cells.items[kept++] = *cell;
    }
    distribution->cells.count = kept;
}

static bool check_input(const struct process *process, const struct view *view, enum axis axis,
                        struct error *error)
{
    if (axis == AXIS_SIZE)
        return check_sizes(process, "the sizes of its blocks", error);
    if (process->state == PROCESS_SNAPSHOT)
        return fail_with_hint(
            error, "It takes a recording, not a snapshot or another profiler's file.",
            "%s: holds one moment, and not how long its blocks lived", process->path);
    return process->has_births || metric_is_cumulative(view->metric) ||
           fail_with_hint(error, "--metric alloc gives the lifetimes of those that were freed.",
                          "%s: format 1.0 does not say how old its live blocks are", process->path);
}

static bool check_metric(enum metric metric, enum axis axis, struct error *error)
{
    if (metric == METRIC_RESIDENT)
        return fail_with_hint(error, "Use --metric live.",
                              "what is resident is known for each stack, but not for each %s",
                              axis_name(axis));
    return axis != AXIS_LIFETIME || metric != METRIC_LIVE_COUNT ||
           fail_with_hint(error, "Use --metric live.",
                          "the ages of live blocks are known in bytes, but not in objects");
}

bool distribution_open(struct distribution *distribution, const struct view *view, enum axis axis,
                       struct error *error)
{
    bool is_live = !metric_is_cumulative(view->metric), of_ages = is_live && axis == AXIS_LIFETIME;
    *distribution = (struct distribution){.view = view, .axis = axis, .has_counts = !of_ages};
    array_each(process, &view->processes) {
        if (!check_input(view_process(view, *process), view, axis, error))
            return false;
    }
    if (!check_metric(view->metric, axis, error))
        return false;

    struct gathering gathering = {.distribution = distribution,
                                  .latest = xcalloc(view->paths.count, sizeof(uint32_t))};
    array_reserve(&distribution->cells, view->paths.count + 1);
    array_reserve(&gathering.earlier, view->paths.count + 1);
    array_each(process, &view->processes) {
        double own_time;
        if (!view_holds_process(view, *process, view->at, &own_time) && is_live)
            continue;
        if (of_ages)
            add_ages(&gathering, *process, own_time);
        else
            add_changes(&gathering, *process);
    }
    if (axis == AXIS_SIZE)
        pool_cut_mappings(&gathering);
    sum_cells(distribution);
    free(gathering.latest);
    array_free(&gathering.earlier);
    return true;
}

void distribution_close(struct distribution *distribution)
{
    array_free(&distribution->cells);
}

const char *axis_name(enum axis axis)
{
    return axis == AXIS_SIZE ? "size" : "lifetime";
}

enum axis axis_named(const struct profile *profile, const char *key)
{
    for (enum axis axis = AXIS_SIZE; key && axis <= AXIS_LIFETIME; axis++) {
        if (strcmp(key, axis_name(axis)) == 0 && !profile_has_key(profile, key))
            return axis;
    }
    return AXIS_NONE;
}

struct bounds bin_bounds(enum axis axis, unsigned number)
{
    if (axis == AXIS_SIZE)
        return (struct bounds){number > 0 ? ldexp(1, (int)number - 1) + 1 : 0,
                               ldexp(1, (int)number)};
    if (number >= AGE_BUCKETS - 1)
        return (struct bounds){age_bucket_limit_us(AGE_BUCKETS - 2) / 1e6, INFINITY};
    return (struct bounds){number > 0 ? age_bucket_limit_us(number - 1) / 1e6 : 0,
                           age_bucket_limit_us(number) / 1e6};
}

struct bounds size_bounds(const struct bin *bin, unsigned number)
{
    return bin->use == BIN_OF_ONE_SIZE ? (struct bounds){bin->block_size, bin->block_size}
                                       : bin_bounds(AXIS_SIZE, number);
}

static struct formatted joined(const char *first, const char *between, const char *second)
{
    struct formatted text;
    snprintf(text.text, sizeof text.text, "%.16s%s%.16s", first, between, second);
    return text;
}

/* From a KiB on, the lower end is that of the class below, which reads better than a byte more. */
static struct formatted size_range(unsigned number)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct bounds bounds = bin_bounds(AXIS_SIZE, number);
    unsigned unit = number / 10;
    double upper = ldexp(bounds.upper, -10 * (int)unit), lower = unit ? upper / 2 : bounds.lower;
    struct formatted text;
    if (lower == upper)
        snprintf(text.text, sizeof text.text, "%g %s", upper, units[unit]);
    else
        snprintf(text.text, sizeof text.text, "%g to %g %s", lower, upper, units[unit]);
    return text;
}

static struct formatted under(unsigned number)
{
    return joined("under", " ", format_duration(bin_bounds(AXIS_LIFETIME, number).upper).text);
}

struct formatted bin_range(enum axis axis, unsigned number)
{
    if (number == BIN_REST)
        return joined(axis == AXIS_SIZE ? "partly unmapped" : "still alive", "", "");
    if (axis == AXIS_SIZE)
        return size_range(number);
    struct bounds bounds = bin_bounds(axis, number);
    if (isinf(bounds.upper))
        return joined("over", " ", format_duration(bounds.lower).text);
    return number == 0 ? under(number)
                       : joined(format_duration(bounds.lower).text, " to ",
                                format_duration(bounds.upper).text);
}

struct formatted size_label(const struct bin *bin, unsigned number)
{
    return bin->use == BIN_OF_ONE_SIZE && number != BIN_REST ? format_bytes(bin->block_size)
                                                             : bin_range(AXIS_SIZE, number);
}

struct formatted distribution_label(const struct distribution *distribution, unsigned number)
{
    if (distribution->axis == AXIS_SIZE)
        return size_label(&distribution->bins[number], number);
    return number == distribution->first_bin ? under(number) : bin_range(AXIS_LIFETIME, number);
}
