#include "report/holders/names/allocating.h"

#include "report/base/text.h"
#include "report/input/input.h"
#include "report/input/running.h"
#include "report/profile/owner.h"

#include <unistd.h>

struct allocating {
    struct holders *holders;
    struct profile profile;
    struct view view;
    const char **names; /* of each of the view's paths, once it is needed */
};

/* A core has only the recording's path. The file may have been moved along with the core. */
static char *recording_of_core(const struct target *target, const char *sysroot)
{
    array_each(mapping, &target->mappings) {
        if (!ends_with(mapping->path, FORMAT_SUFFIX))
            continue;
        char *paths[] = {xasprintf("%s%s", sysroot ?: "", mapping->path),
                         xasprintf("%.*s%s", (int)(file_name_of(target->name) - target->name),
                                   target->name, file_name_of(mapping->path))};
        bool is_beside = access(paths[0], R_OK) != 0;
        free(paths[!is_beside]);
        if (access(paths[is_beside], R_OK) == 0)
            return paths[is_beside];
        free(paths[is_beside]);
    }
    return NULL;
}

static bool load_recording(const struct target *target, const struct native_options *options,
                           struct profile *profile, struct error *error)
{
    char *path = target->proc_id ? recording_of_process(target->pid, error)
                                 : recording_of_core(target, options->symbols.sysroot);
    if (!path && !target->proc_id)
        error_set(error, "its recording was not found. Put that beside the core");
    bool loaded = path && read_input_file(profile, path, error);
    free(path);
    if (loaded) {
        struct symbolizer *symbolizer = symbolizer_new(&options->symbols);
        symbolize(symbolizer, profile);
        symbolizer_free(symbolizer);
    }
    return loaded;
}

struct allocating *allocating_open(struct holders *holders, const struct target *target,
                                   const struct native_options *options)
{
    struct allocating *allocating = xcalloc(1, sizeof *allocating);
    allocating->holders = holders;
    struct error error = {0};
    struct selection selection = {.own = options->own, .not_own = options->not_own};
    if (!load_recording(target, options, &allocating->profile, &error) ||
        !view_open(&allocating->view, &allocating->profile, &selection, &error))
        holders_note(holders, "The allocating functions are not known: %s.", error.message);
    allocating->names = xcalloc(allocating->view.paths.count, sizeof *allocating->names);
    return allocating;
}

void allocating_close(struct allocating *allocating)
{
    free(allocating->names);
    view_close(&allocating->view);
    profile_free(&allocating->profile);
    free(allocating);
}

const char *allocating_function(struct allocating *allocating, uint32_t stack_number)
{
    struct view *view = &allocating->view;
    if (view->paths.count == 0)
        return NULL;
    const struct process *process = &allocating->profile.processes.items[0];
    uint32_t stack = stack_number < process->numbered_stacks.count
                         ? process->numbered_stacks.items[stack_number]
                         : NONE;
    uint32_t path = stack == NONE ? NONE : view_path_of(view, 0, stack);
    if (path == NONE)
        return NULL;
    if (!allocating->names[path])
        allocating->names[path] =
            strings_add(&allocating->holders->strings, step_label(view, owner_step(view, path)));
    return allocating->names[path];
}
