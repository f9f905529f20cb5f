/* Under Python's own functions, the interpreter's native frames say nothing more. Extension modules
 * and an application that embeds Python keep theirs. */
#include "report/profile/fold.h"

#include <fnmatch.h>

static const char *module_name(const struct fold_stack *stack, size_t step)
{
    const struct function *function = fold_function(stack, step);
    return function && function->module != NONE
               ? file_name_of(stack->profile->modules.items[function->module].path)
               : "";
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

void fold_python(struct fold_stack *stack)
{
    bool has_python = stack->stack->heap == HEAP_PYTHON;
    for (size_t step = 0; !has_python && step < stack->steps.count; step++)
        has_python = is_python(stack, step);
    if (!has_python)
        return;
    size_t kept = 0;
    for (size_t step = 0; step < stack->steps.count; step++) {
        bool starts_thread = kept == 0 && starts_with(module_name(stack, step), "libc.so");
        if (!starts_thread && !is_interpreters(stack, step))
            stack->steps.items[kept++] = stack->steps.items[step];
    }
    stack->steps.count = kept;
    if (kept == 0)
        array_push(&stack->steps, (struct fold_step){NONE, "[Python]"});
}
