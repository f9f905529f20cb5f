#include "report/analysis/growth/mappings.h"

#include "report/analysis/process/limit.h"
#include "report/base/text.h"
#include "report/profile/fold.h"
#include "report/profile/owner.h"

#include <math.h>

/* The file name of the module that called mmap or malloc. */
static const char *caller_of(const struct view *view, uint32_t path)
{
    const struct profile *profile = view->profile;
    const struct stack *stack = path_stack(view, path);
    uint32_t module = stack->depth ? profile->locations.items[stack->locations[0]].module : NONE;
    return module == NONE ? "" : file_name_of(profile->modules.items[module].path);
}

/* The fact is "jemalloc" for libjemalloc.so.2, and the whole name for a library that is unknown. */
static bool is_an_allocator(const struct view *view, const char *module)
{
    array_each(index, &view->processes) {
        const char *allocator = process_fact(view_process(view, *index), FACT_ALLOCATOR);
        if (allocator && *allocator && strstr(module, allocator))
            return true;
    }
    return false;
}

static bool has_step(const struct view *view, uint32_t path, const char *name)
{
    for (uint32_t i = 0; i < view->paths.items[path].depth; i++) {
        const char *text = step_name(view, &view->paths.items[path].steps[i]);
        if (*text == *name && strcmp(text, name) == 0)
            return true;
    }
    return false;
}

static bool is_node(const char *module)
{
    return starts_with(module, "libnode.so") || strcmp(module, "node") == 0 ||
           strcmp(module, "nodejs") == 0;
}

bool is_class_metadata(const struct view *view, uint32_t path)
{
    return has_step(view, path, "[JVM: class metadata]");
}

bool is_direct_buffer(const struct view *view, uint32_t path)
{
    return path_heap(view, path) == HEAP_MALLOC &&
           has_step(view, path, "java.nio.DirectByteBuffer.<init>");
}

bool is_freed_by_collector(const struct view *view, uint32_t path)
{
    const struct function *owner = step_function(view, owner_step(view, path));
    bool is_buffer = path_heap(view, path) == HEAP_MALLOC && owner &&
                     owner->language == LANGUAGE_JS && is_node(caller_of(view, path));
    return is_collected(path_heap(view, path)) || is_buffer || is_direct_buffer(view, path) ||
           is_class_metadata(view, path) || has_step(view, path, V8_BUFFER_MAPPING);
}

/* `sampled` has a bit for each heap that the profile has stacks of. */
static enum ground ground_of(const struct view *view, uint32_t path, unsigned sampled)
{
    if (path_heap(view, path) != HEAP_MMAP)
        return GROUND_HEAP;
    const char *caller = caller_of(view, path);
    if (is_an_allocator(view, caller))
        return GROUND_ALLOCATOR;
    if (is_node(caller) ? sampled >> HEAP_JS & 1 && !has_step(view, path, V8_BUFFER_MAPPING)
                        : has_step(view, path, "[JVM: Java heap and collector]"))
        return GROUND_COLLECTOR;
    return GROUND_PROGRAM;
}

bool *paths_on(const struct view *view, enum ground ground)
{
    unsigned sampled = heaps_present(view->profile);
    bool *paths = xcalloc(view->paths.count, sizeof *paths);
    for (uint32_t path = 0; path < view->paths.count; path++)
        paths[path] = ground_of(view, path, sampled) == ground;
    return paths;
}

double collector_room(const struct view *view, const struct run *mappings, struct stretch time)
{
    double mapped = 0, used = 0;
    array_each(track, &mappings->tracks)
        mapped += track_live_at(mappings, track, time.to);
    array_each(reading, &view_process(view, mappings->process)->vitals) {
        double read_at = mappings->start + (double)reading->time_us / 1e6;
        if (read_at <= time.from)
            used = vital_or(reading, VITAL_RUNTIME_HEAP_USED, used);
        /* What was mapped before an attach has no track. */
        if (read_at <= time.to)
            mapped = fmax(mapped, vital_or(reading, VITAL_RUNTIME_HEAP_COMMITTED, 0));
    }
    return fmax(0, mapped - used);
}
