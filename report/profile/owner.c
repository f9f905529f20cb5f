#include "report/profile/owner.h"

#include "report/base/text.h"
#include "report/profile/fold.h"
#include "report/profile/paths.h"

#include <fnmatch.h>
#include <math.h>

/* A function with this many callers, whose blocks differ this much in size, allocates whatever it
 * is asked to. Wrappers of wrappers are found one round at a time. */
enum { WRAPPER_CALLERS = 8, WRAPPER_SIZE_SPREAD = 16, WRAPPER_LINES = 2, WRAPPER_ROUNDS = 3 };

/* The functions of a stack or a path, root first. NONE is a step that the view made up. */
struct calls {
    const struct profile *profile;
    enum origin *origins;
    ARRAY(uint32_t) functions;
};

static const struct function *function_at(const struct calls *calls, uint32_t i)
{
    static const struct function made_up = {"", "", .module = NONE};
    uint32_t index = calls->functions.items[i];
    return index == NONE ? &made_up : &calls->profile->functions.items[index];
}

static enum origin origin_at(const struct calls *calls, uint32_t i)
{
    uint32_t index = calls->functions.items[i];
    return index == NONE ? ORIGIN_RUNTIME : calls->origins[index];
}

bool is_entry_point(const char *name)
{
    static const char *const names[] = {
        "main", "MAIN__", "_start", "start_thread", "clone", "clone3", "__libc_start_main",
        "[cut]"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*name == *names[i] && strcmp(name, names[i]) == 0)
            return true;
    return ends_with(name, "::main");
}

/* shop::Order::Order, or shop::Box<int>::Box. */
static bool is_constructor(const char *name)
{
    const char *method = strrchr(name, ':');
    if (!method || !method[1])
        return false;
    size_t size = strcspn(++method, "<");
    for (const char *type = name; (type = memmem(type, method - type, method, size)); type++)
        if ((type == name || type[-1] == ':') && (type[size] == ':' || type[size] == '<'))
            return true;
    return false;
}

/* A constructor that a container calls, or a closure that an iterator does, only runs because of
 * the function that filled the container. */
static bool runs_for_a_container(const struct calls *calls, uint32_t i)
{
    const char *name = function_at(calls, i)->name;
    return i > 0 && origin_at(calls, i - 1) >= ORIGIN_RUNTIME &&
           (is_constructor(name) ||
            (strstr(name, "{closure") && strstr(function_at(calls, i - 1)->name, "iter")));
}

/* In a stripped module, the nameless insides belong to the exported function that called them. */
static uint32_t exported_caller(const struct calls *calls, uint32_t i)
{
    uint32_t module = function_at(calls, i)->module;
    for (uint32_t at = i + 1; at-- > 0 && function_at(calls, at)->module == module;) {
        if (!function_at(calls, at)->unnamed)
            return at == i || !is_entry_point(function_at(calls, at)->name) ? at : i;
    }
    return i;
}

/* Native code under JavaScript or Java answers for itself only if the user's code called it
 * directly and built it with its source: a jar unpacks its libraries to where any other may lie. */
static uint32_t answering_step(const struct calls *calls, uint32_t i, enum origin origin)
{
    bool direct = *function_at(calls, i)->file && function_at(calls, i)->module != NONE;
    for (uint32_t at = i + 1; at-- > 0;) {
        if (function_at(calls, at)->language == LANGUAGE_NATIVE)
            continue;
        if (origin_at(calls, at) == origin)
            return direct && origin == ORIGIN_OWN ? i : at;
        if (origin == ORIGIN_OWN && origin_at(calls, at) == ORIGIN_PACKAGE)
            i = NONE;
        direct = false;
    }
    return i;
}

static uint32_t innermost(const struct calls *calls, enum origin origin)
{
    uint32_t helper = NONE;
    for (uint32_t i = calls->functions.count; i-- > 0;) {
        if (origin_at(calls, i) != origin)
            continue;
        i = exported_caller(calls, i);
        /* A stripped program's _start has no name to be known by. */
        if (origin_at(calls, i) != origin ||
            (i == 0 && calls->functions.count > 1 &&
             starts_with(function_at(calls, 1)->name, "__libc_start")))
            continue;
        if (!runs_for_a_container(calls, i))
            return answering_step(calls, i, origin);
        helper = i;
    }
    return helper;
}

/* Only a class loader can call defineClass, and it loads what it is told to. Returns the nearest of
 * the user's functions outside the loader's class, or else `i`. */
static uint32_t past_class_loader(const struct calls *calls, uint32_t i)
{
    if (i + 1 >= calls->functions.count ||
        fnmatch("java.*ClassLoader.defineClass", function_at(calls, i + 1)->name, 0) != 0)
        return i;
    const char *method = function_at(calls, i)->name;
    size_t class_size = strrchr(method, '.') ? strrchr(method, '.') + 1 - method : 0;
    for (uint32_t at = i; at-- > 0;) {
        if (origin_at(calls, at) == ORIGIN_OWN &&
            strncmp(function_at(calls, at)->name, method, class_size) != 0)
            return at;
    }
    return i;
}

static uint32_t owner_of(const struct calls *calls)
{
    uint32_t owner = innermost(calls, ORIGIN_OWN);
    if (owner != NONE)
        owner = past_class_loader(calls, owner);
    if (owner == NONE)
        owner = innermost(calls, ORIGIN_PACKAGE);
    return owner != NONE ? owner : calls->functions.count - 1;
}

/* How a function is used in the stacks that it owns. */
struct usage {
    uint32_t callers, lines;
    double smallest, largest; /* mean size of a stack's blocks */
    bool reports_pool;
};

static bool is_new(struct map *seen, uint32_t function, uint32_t kind, uint32_t value)
{
    bool added;
    map_intern(seen, (uint32_t[]){function, kind, value}, 3 * sizeof(uint32_t), &added);
    return added;
}

/* Sets the calls to those of a stack. */
static void list_calls(struct calls *calls, const struct stack *stack)
{
    const struct location *locations = calls->profile->locations.items;
    const struct frame *frames = calls->profile->frames.items;
    __auto_type functions = calls->functions;
    functions.count = 0;
    for (uint32_t i = stack->depth; i-- > 0;) {
        struct location location = locations[stack->locations[i]];
        for (uint32_t j = location.frame_count; j-- > 0;)
            array_push(&functions, frames[location.first_frame + j].function);
    }
    calls->functions = functions;
}

/* The line of a stack's frame, counted from the leaf. */
static uint32_t line_at(const struct profile *profile, const struct stack *stack, size_t frame)
{
    for (const uint32_t *index = stack->locations;; index++) {
        const struct location *location = &profile->locations.items[*index];
        if (frame < location->frame_count)
            return profile->frames.items[location->first_frame + frame].line;
        frame -= location->frame_count;
    }
}

/* All but the sizes. `owners` gets each stack's function, or NONE. */
static struct usage *usages_of(struct calls *calls, uint32_t *owners)
{
    const struct profile *profile = calls->profile;
    struct usage *usages = xcalloc(profile->functions.count, sizeof *usages);
    struct map seen = {0};
    array_each(stack, &profile->stacks) {
        list_calls(calls, stack);
        owners[stack - profile->stacks.items] = NONE;
        if (calls->functions.count == 0)
            continue;
        uint32_t step = owner_of(calls), function = calls->functions.items[step];
        struct usage *usage = &usages[function];
        owners[stack - profile->stacks.items] = function;
        usage->reports_pool |= stack->heap == HEAP_POOL;
        usage->lines +=
            is_new(&seen, function, 0, line_at(profile, stack, calls->functions.count - 1 - step));
        if (step > 0 && calls->functions.items[step - 1] != function)
            usage->callers += is_new(&seen, function, 1, calls->functions.items[step - 1]);
    }
    map_free(&seen);
    return usages;
}

static bool serves_many(const struct usage *usage)
{
    return usage->callers >= WRAPPER_CALLERS && usage->lines <= WRAPPER_LINES;
}

/* This takes a pass over all changes, so only if some function's sizes matter. */
static void add_sizes(const struct profile *profile, const uint32_t *owners, struct usage *usages)
{
    bool matter = false;
    for (size_t i = 0; i < profile->functions.count; i++)
        matter |= serves_many(&usages[i]);
    if (!matter)
        return;
    struct amount *allocated = xcalloc(profile->stacks.count, sizeof *allocated);
    array_each(process, &profile->processes) {
        array_each(change, &process->changes) {
            if (change->kind == CHANGE_ALLOCATED)
                amount_add(&allocated[change->stack], change->amount);
        }
    }
    for (size_t i = 0; i < profile->stacks.count; i++) {
        if (owners[i] == NONE || !(allocated[i].objects > 0))
            continue;
        struct usage *usage = &usages[owners[i]];
        double size = allocated[i].bytes / allocated[i].objects;
        usage->smallest = fmin(usage->smallest ?: INFINITY, size);
        usage->largest = fmax(usage->largest, size);
    }
    free(allocated);
}

/* pool_alloc and sqlite3Malloc may be wrappers, or the one place where a program allocates. */
static bool is_used_as_wrapper(const struct function *function, const struct usage *usage)
{
    const char *sound = "*@([mc]alloc*|realloc*|strdup*|alloc?(ate|0|zero*|_bytes|_or_die))";
    return function->language == LANGUAGE_NATIVE && (usage->callers >= 2 || usage->reports_pool) &&
           (fnmatch(sound, function->name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
            (serves_many(usage) && usage->largest > WRAPPER_SIZE_SPREAD * usage->smallest));
}

static bool function_matches(const struct view *view, enum filter filter, uint32_t index)
{
    const struct function *function = &view->profile->functions.items[index];
    return filter_matches(view, filter, function->name) ||
           (*function->file && filter_matches(view, filter, function->file)) ||
           (function->module != NONE &&
            filter_matches(view, filter, view->profile->modules.items[function->module].path));
}

const char *idle_owner_option(const struct view *view)
{
    bool own = view->selection.own, not_own = view->selection.not_own;
    for (uint32_t i = 0; (own || not_own) && i < view->profile->functions.count; i++) {
        own &= !function_matches(view, FILTER_OWN, i);
        not_own &= !function_matches(view, FILTER_NOT_OWN, i);
    }
    return own ? "--own" : not_own ? "--not-own" : NULL;
}

static void find_wrappers(const struct view *view, struct calls *calls)
{
    const struct profile *profile = view->profile;
    uint32_t *owners = xcalloc(profile->stacks.count, sizeof *owners);
    bool found = true;
    for (int round = 0; found && round < WRAPPER_ROUNDS; round++) {
        struct usage *usages = usages_of(calls, owners);
        add_sizes(profile, owners, usages);
        found = false;
        for (uint32_t i = 0; i < profile->functions.count; i++) {
            const struct function *function = &profile->functions.items[i];
            if (calls->origins[i] < ORIGIN_RUNTIME && is_used_as_wrapper(function, &usages[i]) &&
                !filter_matches(view, FILTER_OWN, function->name)) {
                calls->origins[i] = ORIGIN_ALLOCATOR;
                found = true;
            }
        }
        free(usages);
    }
    free(owners);
}

/* A pattern that matches only the file or the module leaves the wrappers in it as they are. */
static void correct_origins(const struct view *view, enum origin *origins)
{
    for (uint32_t i = 0; i < view->profile->functions.count; i++) {
        if (origins[i] == ORIGIN_ALLOCATOR
                ? filter_matches(view, FILTER_OWN, view->profile->functions.items[i].name)
                : function_matches(view, FILTER_OWN, i))
            origins[i] = ORIGIN_OWN;
        if (origins[i] == ORIGIN_OWN && function_matches(view, FILTER_NOT_OWN, i))
            origins[i] = ORIGIN_PACKAGE;
    }
}

/* This and the owners are worked out on first use, since many commands need neither. */
static enum origin *origins_in(const struct view *view)
{
    const struct view *lender = view->private->lender;
    if (!view->private->origins && lender) {
        size_t count = view->profile->functions.count;
        view->private->origins = xcalloc(count, sizeof(enum origin));
        memcpy(view->private->origins, origins_in(lender), count * sizeof(enum origin));
    } else if (!view->private->origins) {
        struct calls calls = {view->profile, .origins = origins_of(view->profile)};
        correct_origins(view, calls.origins);
        find_wrappers(view, &calls);
        array_free(&calls.functions);
        view->private->origins = calls.origins;
    }
    return view->private->origins;
}

/* An import statement does not decide what a module takes. */
static uint32_t import_or(const struct view *view, const struct path *path, uint32_t owner)
{
    bool is_own = step_origin(view, &path->steps[owner]) == ORIGIN_OWN;
    for (uint32_t i = is_own ? owner : 0; i < path->depth; i++) {
        const struct step *step = &path->steps[i];
        if (view->names.items[step->name].function == NONE &&
            strcmp(step_name(view, step), PYTHON_IMPORT) == 0)
            return i;
    }
    return owner;
}

uint32_t path_owner(const struct view *view, uint32_t path)
{
    if (!view->private->owners) {
        struct calls calls = {view->profile, .origins = origins_in(view)};
        view->private->owners = xcalloc(view->paths.count, sizeof(uint32_t));
        array_each(each, &view->paths) {
            array_reserve(&calls.functions, each->depth);
            calls.functions.count = each->depth;
            for (uint32_t i = 0; i < calls.functions.count; i++)
                calls.functions.items[i] = view->names.items[each->steps[i].name].function;
            view->private->owners[each - view->paths.items] =
                import_or(view, each, owner_of(&calls));
        }
        array_free(&calls.functions);
    }
    return view->private->owners[path];
}

enum origin step_origin(const struct view *view, const struct step *step)
{
    uint32_t function = view->names.items[step->name].function;
    return function == NONE ? ORIGIN_RUNTIME : origins_in(view)[function];
}

void owners_reconcile(const struct view *older, const struct view *newer,
                      const struct matching *matching)
{
    const struct view *views[] = {older, newer};
    unsigned *seen = xcalloc(matching->labels.count, sizeof *seen); /* a bit for each origin */
    for (int pass = 0; pass < 4; pass++) {
        const struct view *view = views[pass % 2];
        for (size_t i = 0; i < view->names.count; i++) {
            uint32_t function = view->names.items[i].function;
            unsigned *bits = &seen[matching->numbers[pass % 2][i]];
            if (function == NONE)
                continue;
            enum origin *origin = &origins_in(view)[function], was = *origin;
            if (pass < 2)
                *bits |= 1U << was;
            else
                *origin = *bits >> ORIGIN_ALLOCATOR ? ORIGIN_ALLOCATOR : __builtin_ctz(*bits);
            if (*origin != was) {
                free(view->private->owners);
                view->private->owners = NULL;
            }
        }
    }
    free(seen);
}

size_t shortened_path(const struct view *view, uint32_t path, uint32_t last, const char **names)
{
    const struct step *steps = view->paths.items[path].steps;
    bool has_own = step_origin(view, owner_step(view, path)) == ORIGIN_OWN;
    size_t count = 0;
    uint32_t exported = NONE; /* the module whose nameless insides follow */
    for (uint32_t i = 0; i <= last; i++) {
        const struct function *function = step_function(view, &steps[i]);
        if (function && !function->unnamed)
            exported = is_entry_point(function->name) ? NONE : function->module;
        if (i == last || !function ||
            (step_origin(view, &steps[i]) <= (has_own ? ORIGIN_OWN : ORIGIN_PACKAGE) &&
             !(function->unnamed && exported != NONE && function->module == exported)))
            names[count++] = step_name(view, &steps[i]);
    }
    return count;
}
