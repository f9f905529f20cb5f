#include "report/analysis/growth/loading.h"

#include "format/javascript.h"
#include "report/profile/fold.h"
#include "report/profile/owner.h"

/* Goes by the stack as it was recorded, outwards as far as `own`, which may be NULL. */
static bool passes_nodes_loader(const struct profile *profile, const struct stack *stack,
                                const struct function *own)
{
    static const char *const LOADER[] = {"node:internal/modules/", "node:internal/bootstrap/",
                                         NULL};
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct location *location = &profile->locations.items[stack->locations[i]];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            const struct frame *frame = &profile->frames.items[location->first_frame + j];
            const struct function *function = &profile->functions.items[frame->function];
            if (function == own)
                return false;
            if (starts_with_any(function->file, LOADER))
                return true;
        }
    }
    return false;
}

static bool is_loading(const struct view *view, uint32_t path)
{
    const struct step *owner = owner_step(view, path);
    const struct function *function = step_function(view, owner);
    if (!function && strcmp(step_name(view, owner), PYTHON_IMPORT) == 0)
        return true;
    if (function && function->language != LANGUAGE_JS)
        return false;
    /* A function that requires modules again and again is to blame for them. */
    bool is_own = function && step_origin(view, owner) == ORIGIN_OWN;
    return (!is_own || strcmp(function->name, JS_TOP_LEVEL) == 0) &&
           passes_nodes_loader(view->profile, path_stack(view, path), is_own ? function : NULL);
}

bool *loading_paths(const struct view *view)
{
    bool *loading = xcalloc(view->paths.count, sizeof *loading);
    for (uint32_t path = 0; path < view->paths.count; path++)
        loading[path] = is_loading(view, path);
    return loading;
}
