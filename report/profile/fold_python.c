/* Under Python's own functions, the interpreter's native frames say nothing more. Extension modules
 * and an application that embeds Python keep theirs. */
#include "report/profile/fold.h"

#include <fnmatch.h>

static const char *module_name(const struct fold_stack *stack, size_t step)
{
    return module_name_of(stack->profile, fold_function(stack, step));
}

bool is_sign_of_python(const struct profile *profile, const struct function *function)
{
    (void)profile;
    return function->language == LANGUAGE_PYTHON;
}

static bool is_python(const struct fold_stack *stack, size_t step)
{
    const struct function *function = fold_function(stack, step);
    return function && function->language == LANGUAGE_PYTHON;
}

/* The standard library's extension modules are a part of it, built in or not. */
static bool is_interpreters(const struct fold_stack *stack, size_t step)
{
    const char *name = module_name(stack, step);
    return fnmatch("@(python|python[0-9]*|libpython[0-9]*)", name, FNM_EXTMATCH) == 0 ||
           (*name && strstr(stack->profile->modules.items[fold_function(stack, step)->module].path,
                            "/lib-dynload/"));
}

static const char *file_at(const struct fold_stack *stack, size_t step)
{
    return step < stack->steps.count && is_python(stack, step) ? fold_function(stack, step)->file
                                                               : "";
}

static bool is_importing(const struct fold_stack *stack, size_t step)
{
    return starts_with(file_at(stack, step), "<frozen importlib._bootstrap") ||
           starts_with(file_at(stack, step), "<frozen zipimport");
}

/* multiprocessing starts a child with `python -c`, whose code would pass for the user's. */
static bool is_childs_stub(const struct fold_stack *stack, size_t step)
{
    size_t callee = step + 1;
    while (callee < stack->steps.count && !is_python(stack, callee))
        callee++;
    return strcmp(file_at(stack, step), "<string>") == 0 &&
           fnmatch("*/multiprocessing/@(spawn|forkserver|resource_tracker).py",
                   file_at(stack, callee), FNM_EXTMATCH) == 0;
}

void fold_python(struct fold_stack *stack)
{
    bool has_python = stack->stack->heap == HEAP_PYTHON;
    for (size_t step = 0; !has_python && step < stack->steps.count; step++)
        has_python = is_python(stack, step);
    if (!has_python)
        return;
    size_t kept = 0;
    bool was_importing = false;
    for (size_t step = 0; step < stack->steps.count; step++) {
        if (is_interpreters(stack, step) ||
            (kept == 0 &&
             (starts_with(module_name(stack, step), "libc.so") || is_childs_stub(stack, step))))
            continue;
        bool imports = is_importing(stack, step);
        if (!imports || !was_importing)
            stack->steps.items[kept++] =
                imports ? (struct fold_step){NONE, PYTHON_IMPORT} : stack->steps.items[step];
        was_importing = imports;
    }
    stack->steps.count = kept;
    if (kept == 0)
        array_push(&stack->steps, (struct fold_step){NONE, "[Python]"});
}
