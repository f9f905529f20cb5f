#include "report/symbols/symbolize.h"

#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/input/running.h"
#include "report/symbols/advice.h"
#include "report/symbols/names.h"
#include "report/symbols/perf_map.h"
#include "report/symbols/scripts.h"

#include <inttypes.h>

struct symbolizer {
    struct locator locator;
    bool skip_names;
    struct map modules; /* their identities, beside `binaries` */
    ARRAY(struct binary *) binaries;
    struct scripts scripts;
};

/* A location that has no frames yet. */
struct pending {
    uint32_t module, process;
    uint64_t address;
    uint32_t location;
};

/* The pending locations of one module, or of one process's generated code. */
struct batch {
    const struct pending *pending;
    struct addresses addresses;
};

struct symbolizer *symbolizer_new(const struct symbol_options *options)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
    locator_init(&symbolizer->locator, options);
    symbolizer->skip_names = options->skip_names;
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    array_each(binary, &symbolizer->binaries)
        binary_close(*binary);
    array_free(&symbolizer->binaries);
    map_free(&symbolizer->modules);
    scripts_free(&symbolizer->scripts);
    locator_free(&symbolizer->locator);
    free(symbolizer);
}

static void find_running_processes(struct locator *locator, const struct profile *profile)
{
    array_each(process, &profile->processes) {
        long pid = running_pid(process);
        if (pid)
            array_push(&locator->pids, pid);
    }
}

static struct binary *binary_of(struct symbolizer *symbolizer, const struct profile *profile,
                                const struct module *module)
{
    char *key = xasprintf("%s %" PRIu64 " %" PRId64 " %" PRIu64 " %d %s", module->build_id,
                          module->file_size, module->modified, module->fingerprint,
                          module->addresses_are_file_offsets, module->path);
    bool added;
    uint32_t index = map_intern(&symbolizer->modules, key, strlen(key), &added);
    free(key);
    if (added) {
        if (symbolizer->locator.pids.count == 0)
            find_running_processes(&symbolizer->locator, profile);
        array_push(&symbolizer->binaries, binary_open(&symbolizer->locator, module));
    }
    return symbolizer->binaries.items[index];
}

static uint32_t add_unnamed_function(struct profile *profile, const struct pending *pending)
{
    const char *path = pending->module == NONE ? "" : profile->modules.items[pending->module].path;
    char *name =
        xasprintf("%s%s0x%" PRIx64, file_name_of(path), path[0] ? "+" : "", pending->address);
    uint32_t function = profile_add_function(
        profile, (struct function){.name = name, .module = pending->module, .unnamed = true});
    free(name);
    return function;
}

static struct frame frame_from(struct profile *profile, const struct pending *pending,
                               const struct source_frame *source)
{
    struct function named = source->function;
    named.module = pending->module;
    uint32_t function =
        named.name ? profile_add_function(profile, named) : add_unnamed_function(profile, pending);
    return (struct frame){function, source->file, source->line, source->column};
}

static void name_module_code(struct symbolizer *symbolizer, struct profile *profile,
                             struct batch batch)
{
    struct module *module = &profile->modules.items[batch.pending->module];
    struct binary *binary = binary_of(symbolizer, profile, module);
    binary_resolve(binary, batch.addresses);

    ARRAY(struct frame) frames = {0};
    for (size_t i = 0; i < batch.addresses.count; i++) {
        size_t count;
        const struct source_frame *sources =
            binary_frames(binary, batch.pending[i].address, &count);
        frames.count = 0;
        for (size_t j = 0; j < count; j++)
            array_push(&frames, frame_from(profile, &batch.pending[i], &sources[j]));
        profile_set_frames(profile, batch.pending[i].location, frames.items, frames.count);
        module->addresses_unnamed += !sources[count - 1].function.name;
    }
    array_free(&frames);
    module->symbolized = binary->found;
    module->addresses_sought += batch.addresses.count;
}

static void name_generated_code(struct symbolizer *symbolizer, struct profile *profile,
                                struct batch batch)
{
    struct frame *frames = xcalloc(batch.addresses.count, sizeof *frames);
    for (size_t i = 0; i < batch.addresses.count; i++)
        frames[i].function = NONE;
    if (batch.pending->process < profile->processes.count)
        perf_map_find(profile, &profile->processes.items[batch.pending->process],
                      symbolizer->locator.sysroot, batch.addresses, frames);
    for (size_t i = 0; i < batch.addresses.count; i++) {
        if (frames[i].function == NONE &&
            profile->locations.items[batch.pending[i].location].frame_count > 0)
            continue;
        if (frames[i].function == NONE)
            frames[i].function = add_unnamed_function(profile, &batch.pending[i]);
        profile_set_frames(profile, batch.pending[i].location, &frames[i], 1);
    }
    free(frames);
}

static void leave_unnamed(struct profile *profile, struct batch batch)
{
    for (size_t i = 0; i < batch.addresses.count; i++) {
        struct frame frame = {.function = add_unnamed_function(profile, &batch.pending[i])};
        profile_set_frames(profile, batch.pending[i].location, &frame, 1);
    }
}

static int compare_modules(const struct pending *a, const struct pending *b)
{
    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    return (a->process > b->process) - (a->process < b->process);
}

static int compare_pending(const void *a, const void *b)
{
    const struct pending *left = a, *right = b;
    int order = compare_modules(left, right);
    return order ? order : compare_addresses(&left->address, &right->address);
}

static void name_pending(struct symbolizer *symbolizer, struct profile *profile,
                         const struct pending *pending, size_t count)
{
    uint64_t *addresses = xcalloc(count, sizeof *addresses);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first; end < count && compare_modules(&pending[first], &pending[end]) == 0;
             end++)
            addresses[end] = pending[end].address;
        progress_at(first, count);
        struct batch batch = {pending + first, {addresses + first, end - first}};
        if (symbolizer->skip_names)
            leave_unnamed(profile, batch);
        else if (pending[first].module == NONE)
            name_generated_code(symbolizer, profile, batch);
        else
            name_module_code(symbolizer, profile, batch);
    }
    free(addresses);
}

static void warn_of_modules(struct symbolizer *symbolizer, struct profile *profile)
{
    ARRAY(struct module_result) results = {0};
    array_each(module, &profile->modules) {
        if (module->addresses_sought > 0)
            array_push(&results,
                       (struct module_result){module, binary_of(symbolizer, profile, module),
                                              module->addresses_unnamed});
    }
    warn_of_missing_symbols(profile, &symbolizer->locator, results.items, results.count);
    array_free(&results);
}

/* A runtime may add code to its perf map only after that has run. */
static bool awaits_name(const struct profile *profile, const struct location *location)
{
    if (location->frame_count == 0)
        return true;
    return location->module == NONE && location->process < profile->processes.count &&
           profile->functions.items[profile->frames.items[location->first_frame].function].unnamed;
}

/* Other profilers may have left a linker's symbols as the names. */
static void demangle_given_names(struct profile *profile)
{
    array_each(function, &profile->functions) {
        if (function->language == LANGUAGE_NATIVE && is_mangled(function->name)) {
            char *name = plain_name(function->name);
            function->name = strings_add(&profile->strings, name);
            free(name);
        }
    }
}

void symbolize(struct symbolizer *symbolizer, struct profile *profile)
{
    PROGRESS("Naming frames");
    demangle_given_names(profile);
    ARRAY(struct pending) pending = {0};
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const struct location *location = &profile->locations.items[i];
        if (awaits_name(profile, location))
            array_push(&pending,
                       (struct pending){location->module, location->process, location->address, i});
    }
    array_sort(&pending, compare_pending);
    symbolizer->locator.pids.count = 0;
    name_pending(symbolizer, profile, pending.items, pending.count);
    array_free(&pending);
    warn_of_modules(symbolizer, profile);
    if (!symbolizer->skip_names)
        apply_source_maps(&symbolizer->scripts, symbolizer->locator.sysroot, profile);
}
