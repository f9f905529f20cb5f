#include "report/input/formats/builder.h"

#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>

enum { MAX_DEPTH = 32768 };

static const struct {
    uint64_t limit;
    enum unit unit;
    const char *what;
} BUDGETS[BUDGET_COUNT] = {
    [BUDGET_STACKS] = {5000000, UNIT_COUNT, "stacks"},
    [BUDGET_PLACES] = {2000000, UNIT_COUNT, "functions and locations"},
    [BUDGET_FRAMES] = {50000000, UNIT_COUNT, "frames in all"},
    [BUDGET_TEXT] = {512ULL << 20, UNIT_BYTES, "of names, paths and labels"},
    [BUDGET_NAMES] = {4ULL << 30, UNIT_BYTES, "of stacks, once they are spelled out"},
};

void builder_start(struct builder *builder, struct profile *profile, const char *path,
                   const char *format, struct error *error)
{
    *builder = (struct builder){.profile = profile, .error = error};
    builder->process = profile_add_process(profile, path, format);
    builder->process->state = PROCESS_SNAPSHOT;
    builder->process->program = strings_add(&profile->strings, file_name_of(path));
}

bool builder_fail(struct builder *builder, const char *format, ...)
{
    if (builder->failed)
        return false;
    builder->failed = true;
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return fail(builder->error, "%s: %s", builder->process->path, cause);
}

static bool spend(struct builder *builder, enum budget budget, uint64_t amount)
{
    builder->spent[budget] += amount;
    if (builder->spent[budget] <= BUDGETS[budget].limit)
        return !builder->failed;
    return builder_fail(builder, "has more than the limit of %s %s",
                        format_figure(BUDGETS[budget].limit, BUDGETS[budget].unit).text,
                        BUDGETS[budget].what);
}

bool builder_spend_text(struct builder *builder, size_t size)
{
    return spend(builder, BUDGET_TEXT, size);
}

static bool spend_on(struct builder *builder, const char *text)
{
    return !builder->failed && builder_spend_text(builder, text ? strlen(text) : 0);
}

uint32_t builder_module(struct builder *builder, struct module module)
{
    if (!spend_on(builder, module.path) || !spend_on(builder, module.build_id))
        return NONE;
    return profile_add_module(builder->profile, module);
}

void builder_set_program(struct builder *builder, const char *path)
{
    struct strings *strings = &builder->profile->strings;
    array_push(&builder->process->facts,
               (struct pair){FACT_EXECUTABLE, strings_add(strings, path)});
    builder->process->program = strings_add(strings, file_name_of(path));
}

uint32_t builder_function(struct builder *builder, struct function function)
{
    if (!spend_on(builder, function.name) || !spend_on(builder, function.file))
        return NONE;
    size_t known = builder->profile->functions.count;
    function.module = NONE;
    uint32_t index = profile_add_function(builder->profile, function);
    return spend(builder, BUDGET_PLACES, index == known) ? index : NONE;
}

/* Locations of earlier inputs, and addresses, count as having no name. */
static size_t *name_size_of(struct builder *builder, uint32_t location)
{
    while (builder->name_sizes.count <= location)
        array_push(&builder->name_sizes, 0);
    return &builder->name_sizes.items[location];
}

uint32_t builder_address(struct builder *builder, uint32_t module, uint64_t address)
{
    size_t known = builder->profile->locations.count;
    if (builder->failed)
        return NONE;
    uint32_t index = profile_add_address(builder->profile, module, address, NONE);
    return spend(builder, BUDGET_PLACES, index == known) ? index : NONE;
}

uint32_t builder_location(struct builder *builder, const struct frame *frames, size_t count)
{
    struct profile *profile = builder->profile;
    size_t known = profile->locations.count, name_size = 0;
    for (size_t i = 0; i < count && spend_on(builder, frames[i].file); i++) {
        size_t size = strlen(profile->functions.items[frames[i].function].name);
        builder_spend_text(builder, size);
        name_size += size;
    }
    if (builder->failed)
        return NONE;
    uint32_t index = profile_add_named_location(profile, frames, count);
    *name_size_of(builder, index) = name_size;
    return spend(builder, BUDGET_PLACES, index == known ? count : 0) ? index : NONE;
}

uint32_t builder_named(struct builder *builder, struct function function, uint32_t line)
{
    struct frame frame = {builder_function(builder, function), function.file, line, 0};
    return builder_location(builder, &frame, 1);
}

static bool check_depth(struct builder *builder, size_t depth)
{
    return depth <= MAX_DEPTH ||
           builder_fail(builder, "has a stack deeper than the limit of %s frames",
                        format_count(MAX_DEPTH).text);
}

void builder_push(struct builder *builder, uint32_t location)
{
    if (!builder->failed && check_depth(builder, builder->stack.count + 1))
        array_push(&builder->stack, location);
}

static bool spend_on_stack(struct builder *builder, const struct stack *traits)
{
    size_t depth = 0, name_size = 0;
    array_each(location, &builder->stack) {
        uint32_t frame_count = builder->profile->locations.items[*location].frame_count;
        depth += frame_count > 0 ? frame_count : 1;
        name_size += *name_size_of(builder, *location);
    }
    return check_depth(builder, depth) && spend(builder, BUDGET_FRAMES, depth) &&
           spend(builder, BUDGET_NAMES, name_size) && spend_on(builder, traits->thread) &&
           spend_on(builder, traits->labels) && spend_on(builder, traits->type);
}

static void reverse_stack(struct builder *builder)
{
    uint32_t *locations = builder->stack.items;
    for (size_t low = 0, high = builder->stack.count; low + 1 < high; low++, high--) {
        uint32_t held = locations[low];
        locations[low] = locations[high - 1];
        locations[high - 1] = held;
    }
}

static bool is_nothing(struct amount amount)
{
    return amount.bytes == 0 && amount.objects == 0;
}

static bool is_credible(struct amount amount)
{
    return fabs(amount.bytes) <= 0x1p63 && fabs(amount.objects) <= 0x1p63;
}

void builder_add_stack(struct builder *builder, enum stack_order order, struct stack traits,
                       struct figures figures)
{
    if (!spend(builder, BUDGET_STACKS, 1) ||
        (is_nothing(figures.allocated) && is_nothing(figures.live)))
        return;
    if (!is_credible(figures.allocated) || !is_credible(figures.live))
        builder_fail(builder, "has a figure that does not fit in 64 bits");
    bool has_frames = builder->stack.count > 0;
    if (!has_frames)
        builder_push(builder, builder_named(builder, (struct function){.name = "[unknown]"}, 0));
    if (!spend_on_stack(builder, &traits))
        return;

    progress_at(builder->rows.count, 0);
    if (order == ROOT_FIRST)
        reverse_stack(builder);
    traits.locations = builder->stack.items;
    traits.depth = builder->stack.count;
    array_push(&builder->rows,
               (struct builder_row){profile_add_stack(builder->profile, traits), figures});
    if (order == ROOT_FIRST)
        reverse_stack(builder);
    if (!has_frames)
        builder->stack.count = 0;
}

void builder_add_value(struct builder *builder, enum stack_order order, struct stack traits,
                       double value)
{
    struct amount amount = {.bytes = value, .objects = value};
    builder_add_stack(builder, order, traits, (struct figures){amount, amount});
}

/* As if all the blocks had the mean size: each adds size^2 (1 - p) / p. */
struct amount sampled_amount(double bytes, double objects, double interval)
{
    struct amount amount = {.bytes = bytes, .objects = objects};
    if (interval <= 1 || bytes == 0)
        return amount;
    if (objects == 0) {
        amount.bytes_variance = fabs(bytes) * interval;
        return amount;
    }
    double size = fabs(bytes / objects), odds = 1 / expm1(size / interval);
    amount.objects_variance = fabs(objects) * odds;
    amount.bytes_variance = amount.objects_variance * size * size;
    return amount;
}

char *next_line(struct lines *lines)
{
    for (; isspace((unsigned char)*lines->rest); lines->rest++)
        lines->number += *lines->rest == '\n';
    lines->number++;
    return take_line(&lines->rest);
}

void builder_skip_line(struct builder *builder, const struct lines *lines)
{
    if (builder->skipped_count++ == 0)
        builder->first_skipped_line = lines->number;
}

/* The model has no live figure but what was allocated less what was freed. */
static void add_changes(const struct profile *profile, struct process *process,
                        const struct builder_row *row)
{
    struct amount live = row->figures.live;
    struct amount allocated = process->has & HAS_ALLOC ? row->figures.allocated : live;
    struct amount freed = {allocated.bytes - live.bytes, allocated.objects - live.objects,
                           allocated.bytes_variance - live.bytes_variance,
                           allocated.objects_variance - live.objects_variance};
    process_add_change(profile, process, (struct change){.stack = row->stack}, allocated);
    if (!is_nothing(freed))
        process_add_change(profile, process,
                           (struct change){row->stack, .kind = change_freed(UINT64_MAX, false)},
                           freed);
}

static void complete_process(struct builder *builder)
{
    struct process *process = builder->process;
    array_each(row, &builder->rows)
        add_changes(builder->profile, process, row);
    array_push(&process->ticks,
               (struct tick){.end = process->duration, .change_count = process->changes.count});
    if (builder->skipped_count > 0) {
        profile_warn(builder->profile, NULL,
                     "%s: left out %zu %s that the %s format does not allow, starting at line %zu",
                     process->path, builder->skipped_count,
                     builder->skipped_count == 1 ? "line" : "lines", process->format,
                     builder->first_skipped_line);
    }
}

bool builder_finish(struct builder *builder)
{
    if (builder->failed) {
        process_free(builder->process);
        builder->profile->processes.count--;
    } else {
        complete_process(builder);
    }
    array_free(&builder->stack);
    array_free(&builder->rows);
    array_free(&builder->name_sizes);
    return !builder->failed;
}
