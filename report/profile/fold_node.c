/* Leaves of a Node.js stack only what its user wrote or installed, and the native libraries that
 * this called. A stack with none of that is reduced to one label, and perhaps the function of
 * Node's that allocated. */
#include "format/javascript.h"
#include "report/profile/fold.h"

enum role { ROLE_USER, ROLE_LIBRARY, ROLE_NODE_SCRIPT, ROLE_BUILT_IN, ROLE_ENGINE };

static bool is_named_node(const char *module)
{
    return strcmp(module, "node") == 0 || strcmp(module, "nodejs") == 0;
}

bool is_sign_of_node(const struct profile *profile, const struct function *function)
{
    const char *module = module_name_of(profile, function);
    return function->language == LANGUAGE_JS || is_named_node(module) ||
           starts_with(module, "libnode.so");
}

/* What a stack shows of the program that it is from. */
struct evidence {
    bool has_script, has_libnode, has_inner_name;
};

/* Neither a program's name nor a namespace is proof alone: others are called "node" too. */
static struct evidence evidence_in(const struct fold_stack *stack)
{
    static const char *const inner[] = {"node::", "v8::", "uv__", NULL};
    struct evidence found = {0};
    for (size_t i = 0; i < stack->steps.count; i++) {
        const struct function *function = fold_function(stack, i);
        if (!function)
            continue;
        found.has_script |= function->language == LANGUAGE_JS && function->file[0];
        if (function->module == NONE)
            continue;
        const char *module = module_name_of(stack->profile, function);
        found.has_libnode |= starts_with(module, "libnode.so");
        found.has_inner_name |= is_named_node(module) && starts_with_any(function->name, inner);
    }
    return found;
}

static bool is_engine(const struct profile *profile, const struct function *function,
                      struct evidence evidence)
{
    /* Some builds of Node have these linked in. They are worth seeing either way. */
    static const char *const libraries[] = {"deflate", "inflate", "Brotli",  "ZSTD_",
                                            "SSL_",    "nghttp2", "sqlite3", NULL};
    if (function->module == NONE || starts_with_any(function->name, libraries))
        return false;
    const char *module = module_name_of(profile, function);
    return is_named_node(module) || starts_with(module, "libnode.so") ||
           (profile->modules.items[function->module].is_program && !evidence.has_libnode);
}

static enum role role_of(const struct fold_stack *stack, size_t step, struct evidence evidence)
{
    const struct function *function = fold_function(stack, step);
    if (!function)
        return ROLE_LIBRARY;
    if (function->language != LANGUAGE_JS)
        return is_engine(stack->profile, function, evidence) ? ROLE_ENGINE : ROLE_LIBRARY;
    if (!function->file[0])
        return ROLE_BUILT_IN;
    return starts_with(function->file, "node:") ? ROLE_NODE_SCRIPT : ROLE_USER;
}

/* The libraries that Node is built on, and the nameless insides of others. */
static bool is_plumbing(const struct fold_stack *stack, size_t step)
{
    static const char *const names[] = {
        "libc.so",       "libstdc++.so", "libc++", "libgcc_s.so",  "ld-",
        "libpthread.so", "libuv.so",     "libicu", "libcrypto.so", NULL};
    const struct function *function = fold_function(stack, step);
    const char *module = module_name_of(stack->profile, function);
    return starts_with_any(module, names) || (starts_with(module, "lib") && function->unnamed);
}

static const char *label_of(const struct fold_stack *stack)
{
    static const char *const collector[] = {"v8::internal::Heap::CollectGarbage",
                                            "v8::internal::Scavenger",
                                            "v8::internal::MarkCompact",
                                            "v8::internal::ConcurrentMarking",
                                            "v8::internal::Evacuator",
                                            "v8::internal::Sweeper",
                                            NULL};
    static const char *const compiler[] = {
        "v8::internal::compiler::", "v8::internal::maglev::", "v8::internal::baseline::",
        "v8::internal::wasm::", NULL};
    for (size_t i = 0; i < stack->steps.count; i++) {
        const struct function *function = fold_function(stack, i);
        if (function && starts_with_any(function->name, collector))
            return "[V8 collector]";
        if (function && starts_with_any(function->name, compiler))
            return "[V8 compiler]";
    }
    return "[Node.js]";
}

static bool maps_buffer(const struct fold_stack *stack)
{
    for (size_t i = 0; stack->stack->heap == HEAP_MMAP && i < stack->steps.count; i++) {
        const struct function *function = fold_function(stack, i);
        if (function && starts_with(function->name, "v8::internal::BackingStore::"))
            return true;
    }
    return false;
}

/* A callback is part of the function that it is written in, if that is still its caller. A loader
 * may wrap a module's code in a function, which is its top level too. */
static bool is_part_of_caller(const struct fold_stack *stack, size_t step, size_t kept)
{
    const struct function *function = fold_function(stack, step);
    return kept > 0 && (strcmp(function->name, JS_CALLBACK) == 0 ||
                        (function == fold_function(stack, kept - 1) &&
                         strcmp(function->name, JS_TOP_LEVEL) == 0));
}

void fold_node(struct fold_stack *stack)
{
    struct evidence evidence = evidence_in(stack);
    bool is_bare_object = stack->stack->heap == HEAP_JS && stack->steps.count == 0 &&
                          !(stack->stack->flags & STACK_OTHER);
    if (!evidence.has_script && !evidence.has_libnode && !evidence.has_inner_name &&
        !is_bare_object)
        return;
    const char *label = label_of(stack);
    bool is_buffer = maps_buffer(stack);
    struct fold_step *steps = stack->steps.items, last_script = {NONE, NULL};
    size_t kept = 0;
    bool has_user = false, in_addon = false;
    for (size_t i = 0; i < stack->steps.count; i++) {
        enum role role = role_of(stack, i, evidence);
        /* What an addon asks of a library is all shown, but not what Node asks. */
        if (role == ROLE_LIBRARY && !in_addon && is_plumbing(stack, i))
            role = ROLE_ENGINE;
        in_addon =
            role == ROLE_LIBRARY &&
            (in_addon || strstr(module_name_of(stack->profile, fold_function(stack, i)), ".node"));
        has_user |= role == ROLE_USER;
        if (role == ROLE_NODE_SCRIPT)
            last_script = steps[i];
        if (role == ROLE_LIBRARY || (role == ROLE_USER && !is_part_of_caller(stack, i, kept)))
            steps[kept++] = steps[i];
    }
    stack->steps.count = kept;
    if (is_buffer)
        array_push(&stack->steps, (struct fold_step){NONE, V8_BUFFER_MAPPING});
    if (has_user)
        return;
    if (stack->steps.count == 0 && last_script.frame != NONE)
        array_push(&stack->steps, last_script);
    struct fold_step root = {NONE, label};
    array_push(&stack->steps, root);
    memmove(stack->steps.items + 1, stack->steps.items, (stack->steps.count - 1) * sizeof root);
    stack->steps.items[0] = root;
}
