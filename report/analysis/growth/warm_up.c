#include "report/analysis/growth/warm_up.h"

#include "format/javascript.h"
#include "report/analysis/growth/audit.h"
#include "report/profile/fold.h"
#include "report/profile/owner.h"

/* A runtime's compiler, or its modules, take up to tens of mebibytes. */
static const double WARM_UP_ALLOWANCE = 64 << 20;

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

bool loads_modules(const struct leak *leak)
{
    /* The whole of a packaged program may run as a module that is being loaded. */
    return is_loading(leak->view, leak->path) &&
           step_origin(leak->view, owner_step(leak->view, leak->path)) != ORIGIN_PACKAGE;
}

bool is_runtimes_own(const char *name)
{
    static const char *const LABELS[] = {"[JVM:", "[V8", "[Node.js", "[Python]", NULL};
    return starts_with_any(name, LABELS);
}

static bool is_either(const char *name, const char *one, const char *other)
{
    return strcmp(name, one) == 0 || strcmp(name, other) == 0;
}

const char *why_harmless(const struct leak *leak)
{
    bool is_brief = leak->until - leak->since < LASTING_SECONDS;
    if (is_either(leak->function, "[V8 collector]", "[JVM: garbage collector]"))
        return "grows with the heap that it collects";
    if (leak->growth >= WARM_UP_ALLOWANCE)
        return NULL;
    if (is_either(leak->function, "[V8 compiler]", "[JVM: compiler]") ||
        (is_brief && is_runtimes_own(leak->function) && leak->growth < LEAST_RESIDENT_GROWTH))
        return "grows while the program warms up";
    return is_brief && loads_modules(leak) ? "loads modules" : NULL;
}
