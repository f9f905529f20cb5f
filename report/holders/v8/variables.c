#include "report/holders/v8/variables.h"

#include "format/javascript.h"
#include "report/base/text.h"
#include "report/holders/graph/pairs.h"
#include "report/profile/origin.h"

/* From the firmest. Code and shapes that a script's text explains are V8's. The rest of them, such
 * as the results of eval, belong to the objects that use them. */
#define GRIP_OF_HANDLE GRIP_LOCAL
#define GRIP_OF_STACK GRIP_LOOSE
#define GRIP_OF_CONSTRUCTOR GRIP_LOOSE
#define GRIP_OF_LOADED_CODE GRIP_TEMPORARY
#define GRIP_OF_CODE GRIP_DOUBTFUL
#define GRIP_OF_ENGINE GRIP_LAST

/* More global objects than this are somebody's data, as from vm.createContext. */
enum { MOST_GLOBALS = 8 };

/* Of several variables that point at one object, the lowest names it. */
enum rank { RANK_LOADER, RANK_TIMERS, RANK_OWN, RANK_GLOBAL, RANK_PACKAGE, RANK_RUNTIME };

struct variable {
    uint32_t target;
    enum rank rank;
    const char *name, *file, *thread;
    uint32_t votes; /* how many variables of this name point at it */
};

struct pointer {
    uint32_t root, target; /* an index into the graph's roots, and a node */
    enum grip grip;
};

/* What is known of one context. */
struct scope {
    uint32_t node;
    uint32_t users; /* closures and inner contexts */
    const struct js_class *function;
};

struct rooting {
    struct js_heap *heap;
    uint32_t node_count;
    struct pair_map tallies;
    ARRAY(uint32_t) counts;
    ARRAY(struct scope) scopes; /* of the contexts that are alone of their kind, by node */
    ARRAY(struct variable) variables;
    struct pair_map root_index;
    ARRAY(struct pointer) pointers;
    uint8_t *is_named;
};

enum tally { TALLY_CONTEXTS, TALLY_GLOBALS, TALLY_MAIN_NAMES };

static uint32_t *tally(struct rooting *rooting, uint64_t first, uint64_t second)
{
    bool added;
    uint32_t index = pair_map_intern(&rooting->tallies, first, second, &added);
    if (added)
        array_push(&rooting->counts, 0);
    return &rooting->counts.items[index];
}

static uint32_t *script_tally(struct rooting *rooting, const struct js_class *class)
{
    return tally(rooting, (uintptr_t) class->script, (uintptr_t) class->thread);
}

/* A module that is loaded again and again is a leak like any other, and has a holder. */
static bool is_loaded_once(struct rooting *rooting, const struct js_class *class)
{
    return class->file && *script_tally(rooting, class) <= 1;
}

static void count_instances(struct rooting *rooting)
{
    struct js_heap *heap = rooting->heap;
    for (uint32_t node = 0; node < rooting->node_count; node++) {
        const struct js_class *class = class_of(heap, node);
        if (class->kind == JS_CONTEXT)
            ++*tally(rooting, TALLY_CONTEXTS, js_follow(heap, node, LINK_SCOPE));
        else if (class->kind == JS_REALM)
            ++*tally(rooting, TALLY_GLOBALS, (uintptr_t) class->thread);
        else if (class->kind == JS_SCRIPT && class->script && !starts_with(class->script, "node:"))
            ++*script_tally(rooting, class);
    }
}

static int compare_scope(const void *node, const void *scope)
{
    uint32_t left = *(const uint32_t *)node, right = ((const struct scope *)scope)->node;
    return (left > right) - (left < right);
}

static struct scope *scope_of(const struct rooting *rooting, uint32_t node)
{
    return rooting->scopes.count ? bsearch(&node, rooting->scopes.items, rooting->scopes.count,
                                           sizeof(struct scope), compare_scope)
                                 : NULL;
}

static struct scope *outer_scope(const struct rooting *rooting, uint32_t context)
{
    return scope_of(rooting, js_follow(rooting->heap, context, LINK_OUTER_CONTEXT));
}

static void note_user(struct rooting *rooting, uint32_t context, const struct js_class *function)
{
    enum { DEEPEST_NESTING = 64 };
    for (int depth = 0; depth < DEEPEST_NESTING && context != NO_NODE; depth++) {
        struct scope *scope = scope_of(rooting, context);
        if (scope && scope->users++ > 0)
            return;
        if (scope)
            scope->function = function;
        context = js_follow(rooting->heap, context, LINK_OUTER_CONTEXT);
    }
}

static void find_scopes(struct rooting *rooting)
{
    struct js_heap *heap = rooting->heap;
    for (uint32_t node = 0; node < rooting->node_count; node++) {
        if (class_of(heap, node)->kind == JS_CONTEXT &&
            *tally(rooting, TALLY_CONTEXTS, js_follow(heap, node, LINK_SCOPE)) == 1)
            array_push(&rooting->scopes, (struct scope){.node = node});
    }
    for (uint32_t node = 0; node < rooting->node_count; node++) {
        const struct js_class *class = class_of(heap, node);
        if ((class->kind == JS_CLOSURE || class->kind == JS_GENERATOR) && class->file)
            note_user(rooting, js_follow(heap, node, LINK_CONTEXT), class);
    }
}

static void point(struct rooting *rooting, struct root root, uint32_t target)
{
    struct graph *graph = &rooting->heap->graph;
    bool added;
    uint32_t index =
        pair_map_intern(&rooting->root_index, (uintptr_t)root.name, (uintptr_t)root.thread, &added);
    if (added)
        array_push(&graph->roots, root);
    array_push(&rooting->pointers, (struct pointer){index, target, root.grip});
}

static void give_to_engine(struct rooting *rooting, uint32_t node, enum grip grip)
{
    const char *name = js_text(rooting->heap, "V8's code and built-ins");
    point(rooting, (struct root){.grip = grip, .name = name}, node);
}

static enum rank rank_of(const char *file)
{
    return starts_with(file, "node:")       ? RANK_RUNTIME
           : strstr(file, "/node_modules/") ? RANK_PACKAGE
                                            : RANK_OWN;
}

const char *script_title(const char *file)
{
    return starts_with(file, "node:") ? file : short_file_name(file);
}

static bool is_timer_list(const char *name, const char *file)
{
    return strcmp(file, "node:internal/timers") == 0 &&
           (strcmp(name, "timerListMap") == 0 || strcmp(name, "timerListQueue") == 0 ||
            strcmp(name, "immediateQueue") == 0);
}

static void add_variable(struct rooting *rooting, struct edge *edge, const char *file,
                         const char *thread)
{
    struct js_heap *heap = rooting->heap;
    uint32_t target = edge->target;
    if (class_of(heap, target)->kind == JS_CELL)
        target = js_follow(heap, target, LINK_HIDDEN);
    const char *name = label_text(heap, edge->label);
    /* Names such as ".brand" are V8's own. */
    if (target == NO_NODE || name[0] == '.' || strcmp(name, "this") == 0)
        return;
    enum js_kind kind = class_of(heap, target)->kind;
    if (kind != JS_OBJECT && kind != JS_VALUE && kind != JS_CLOSURE && kind != JS_GENERATOR)
        return;
    struct variable variable = {target, file ? rank_of(file) : RANK_GLOBAL, name, file, thread, 0};
    if (file && is_timer_list(name, file))
        variable = (struct variable){target, RANK_TIMERS, "active timers", NULL, thread, 0};
    if (variable.rank == RANK_RUNTIME && strcmp(name, "process") == 0)
        variable = (struct variable){target, RANK_GLOBAL, name, NULL, thread, 0};
    /* Its modules import each other's objects, so a file would say only who has one of the names.
     */
    if (variable.rank == RANK_RUNTIME)
        variable.file = NULL;
    array_push(&rooting->variables, variable);
}

static void add_variables_of(struct rooting *rooting, uint32_t node,
                             const struct js_class *function)
{
    graph_each_edge(edge, &rooting->heap->graph, node) {
        if (is_variable(edge->label))
            add_variable(rooting, edge, function->file, function->thread);
    }
}

/* A snapshot does not name a block's variables. So that a process reads the same, neither makes
 * roots of them. */
static bool is_block(const struct js_heap *heap, uint32_t context)
{
    if (class_of(heap, context)->name)
        return true;
    graph_each_edge(edge, &heap->graph, context) {
        if (is_variable(edge->label) || edge->label == LINK_EXTENSION)
            return false;
    }
    return true;
}

/* The variables of an inner function with one user are better told through that user, which may be
 * a timer or a listener. */
static void add_scope(struct rooting *rooting, const struct scope *scope)
{
    struct js_heap *heap = rooting->heap;
    uint32_t outer = js_follow(heap, scope->node, LINK_OUTER_CONTEXT);
    bool is_outermost = outer == NO_NODE || class_of(heap, outer)->kind != JS_CONTEXT;
    if (!scope->function || is_block(heap, scope->node) ||
        !is_loaded_once(rooting, scope->function) ||
        (!is_outermost && (scope->users < 2 || !outer_scope(rooting, scope->node))))
        return;
    add_variables_of(rooting, scope->node, scope->function);
    give_to_engine(rooting, scope->node, GRIP_OF_LOADED_CODE);
    rooting->is_named[scope->node] = true;
    uint32_t module = js_follow(heap, scope->node, LINK_EXTENSION);
    if (module == NO_NODE || class_of(heap, module)->kind != JS_MODULE)
        return;
    /* A snapshot has the exports in a table, one step further. */
    add_variables_of(rooting, module, scope->function);
    graph_each_edge(edge, &heap->graph, module)
        add_variables_of(rooting, edge->target, scope->function);
}

static void add_realm(struct rooting *rooting, uint32_t realm)
{
    struct js_heap *heap = rooting->heap;
    const char *thread = class_of(heap, realm)->thread;
    uint32_t global = js_follow(heap, realm, LINK_EXTENSION);
    if (global == NO_NODE || rooting->is_named[global] ||
        (*tally(rooting, TALLY_GLOBALS, (uintptr_t)thread) > MOST_GLOBALS &&
         js_follow(heap, global, js_property(heap, "process")) == NO_NODE))
        return;
    give_to_engine(rooting, realm, GRIP_OF_LOADED_CODE);
    rooting->is_named[global] = true;
    point(rooting, (struct root){.name = js_text(heap, "globalThis"), .thread = thread}, global);
    graph_each_edge(edge, &heap->graph, global) {
        if (is_property(edge->label) && spelling_of(heap, edge->label) != NOT_SPELLED)
            add_variable(rooting, edge, NULL, thread);
    }
}

/* require() keeps each module under its path. Modules all point at each other, as parents and
 * children, so each is a root. One that was deleted from there is left to whatever keeps it. */
static void add_required_modules(struct rooting *rooting)
{
    struct js_heap *heap = rooting->heap;
    const char *module_class = js_text(heap, "Module");
    uint32_t exports = js_property(heap, "exports"), children = js_property(heap, "children");
    array_each(edge, &heap->graph.edges) {
        if (!is_property(edge->label) || label_text(heap, edge->label)[0] != '/')
            continue;
        const struct js_class *class = class_of(heap, edge->target);
        if (class->name != module_class || js_follow(heap, edge->target, exports) == NO_NODE ||
            js_follow(heap, edge->target, children) == NO_NODE)
            continue;
        const char *file = js_text(heap, "%s", label_text(heap, edge->label));
        const char *name = js_text(heap, "module %s", script_title(file));
        array_push(&rooting->variables,
                   (struct variable){edge->target, RANK_LOADER, name, file, class->thread, 0});
    }
}

static int compare_variables(const void *a, const void *b)
{
    const struct variable *left = a, *right = b;
    int order = (left->thread != NULL) - (right->thread != NULL);
    if (order == 0)
        order = (int)left->rank - (int)right->rank;
    if (order == 0)
        order = (left->votes < right->votes) - (left->votes > right->votes);
    if (order == 0)
        order = strcmp(left->name, right->name);
    return order ? order : strcmp(left->file ? left->file : "", right->file ? right->file : "");
}

/* A timer that is running is kept by Node.js, whether or not a variable has it. */
static bool is_active_timer(struct js_heap *heap, uint32_t node, uint32_t next_timer)
{
    const char *name = class_of(heap, node)->name;
    return name && strcmp(name, "Timeout") == 0 && js_follow(heap, node, next_timer) != NO_NODE;
}

static void name_objects(struct rooting *rooting)
{
    struct js_heap *heap = rooting->heap;
    uint32_t next_timer = js_property(heap, "_idleNext");
    struct map names = {0};
    ARRAY(const char *) first_files = {0};
    array_each(variable, &rooting->variables)
        ++*tally(rooting, (uintptr_t)variable->name, variable->target);
    array_each(variable, &rooting->variables)
        variable->votes = *tally(rooting, (uintptr_t)variable->name, variable->target);
    array_sort(&rooting->variables, compare_variables);
    array_each(variable, &rooting->variables) {
        if (rooting->is_named[variable->target] ||
            is_active_timer(heap, variable->target, next_timer))
            continue;
        rooting->is_named[variable->target] = true;
        bool added;
        uint32_t index = map_intern(&names, variable->name, strlen(variable->name), &added);
        if (added)
            array_push(&first_files, variable->file);
        /* Roots of one name would count as one. */
        const char *place = variable->file                   ? script_title(variable->file)
                            : variable->rank == RANK_RUNTIME ? "Node.js"
                                                             : "global";
        bool is_plain =
            variable->rank == RANK_LOADER ||
            (first_files.items[index] == variable->file && variable->rank <= RANK_GLOBAL);
        const char *name = is_plain ? js_text(heap, "%s", variable->name)
                                    : js_text(heap, "%s (%s)", variable->name, place);
        if (variable->thread && *tally(rooting, TALLY_MAIN_NAMES, (uintptr_t)name))
            name = js_text(heap, "%s (worker)", name);
        else if (!variable->thread)
            ++*tally(rooting, TALLY_MAIN_NAMES, (uintptr_t)name);
        point(rooting,
              (struct root){.name = name, .file = variable->file, .thread = variable->thread},
              variable->target);
    }
    array_free(&first_files);
    map_free(&names);
}

static bool is_machinery(enum js_kind kind)
{
    return kind == JS_REALM || kind == JS_SCRIPT || kind == JS_FUNCTION_CODE || kind == JS_CODE ||
           kind == JS_SHAPE;
}

static void add_given_root(struct rooting *rooting, const struct js_root *given)
{
    struct js_heap *heap = rooting->heap;
    const struct js_class *target = class_of(heap, given->target), *function = given->function;
    if (given->kind == ROOT_ENGINE || is_machinery(target->kind)) {
        give_to_engine(rooting, given->target, GRIP_OF_ENGINE);
        return;
    }
    if (rooting->is_named[given->target])
        return;
    const char *name = given->kind == ROOT_HANDLE ? js_text(heap, "handles of native code")
                       : function && function->file
                           ? js_text(heap, "a local of %s (%s:%u)",
                                     function->name[0]     ? function->name
                                     : function->line == 1 ? JS_TOP_LEVEL
                                                           : JS_ANONYMOUS,
                                     script_title(function->file), function->line)
                           : js_text(heap, "a local variable");
    enum grip grip = given->kind == ROOT_HANDLE ? GRIP_OF_HANDLE : GRIP_OF_STACK;
    point(rooting, (struct root){.grip = grip, .name = name, .thread = target->thread},
          given->target);
}

static void set_grips(struct rooting *rooting)
{
    struct js_heap *heap = rooting->heap;
    uint32_t constructor = js_property(heap, "constructor");
    array_each(edge, &heap->graph.edges) {
        if (rooting->is_named[edge->target])
            edge->grip = GRIP_NONE;
        else if (is_machinery(class_of(heap, edge->target)->kind))
            edge->grip = GRIP_OF_CODE;
        else if (edge->label == constructor)
            edge->grip = GRIP_OF_CONSTRUCTOR;
    }
}

static int compare_pointers(const void *a, const void *b)
{
    const struct pointer *left = a, *right = b;
    if (left->root != right->root)
        return left->root < right->root ? -1 : 1;
    return (left->target > right->target) - (left->target < right->target);
}

static void add_root_nodes(struct rooting *rooting)
{
    struct js_heap *heap = rooting->heap;
    uint32_t class = js_add_class(heap, (struct js_class){.kind = JS_ROOTS});
    array_sort(&rooting->pointers, compare_pointers);
    array_each(pointer, &rooting->pointers) {
        if (pointer == rooting->pointers.items || pointer->root != pointer[-1].root) {
            heap->graph.roots.items[pointer->root].node = graph_add_node(&heap->graph, 0);
            heap->graph.roots.items[pointer->root].grip = GRIP_FIRM;
            array_push(&heap->node_classes, class);
        }
        graph_add_edge(&heap->graph, pointer->target, pointer->grip, LINK_HIDDEN);
    }
}

void add_js_roots(struct js_heap *heap)
{
    struct rooting *rooting = xcalloc(1, sizeof *rooting);
    rooting->heap = heap;
    rooting->node_count = graph_node_count(&heap->graph);
    rooting->is_named = xcalloc(rooting->node_count, 1);
    count_instances(rooting);
    find_scopes(rooting);
    array_each(scope, &rooting->scopes)
        add_scope(rooting, scope);
    for (uint32_t node = 0; node < rooting->node_count; node++) {
        enum js_kind kind = class_of(heap, node)->kind;
        if (kind == JS_REALM)
            add_realm(rooting, node);
        uint32_t script = kind == JS_FUNCTION_CODE ? js_follow(heap, node, LINK_SCRIPT) : NO_NODE;
        if (script != NO_NODE && is_loaded_once(rooting, class_of(heap, script)))
            give_to_engine(rooting, node, GRIP_OF_LOADED_CODE);
    }
    add_required_modules(rooting);
    name_objects(rooting);
    array_each(root, &heap->roots)
        add_given_root(rooting, root);
    set_grips(rooting);
    add_root_nodes(rooting);

    pair_map_free(&rooting->tallies);
    pair_map_free(&rooting->root_index);
    array_free(&rooting->counts);
    array_free(&rooting->scopes);
    array_free(&rooting->variables);
    array_free(&rooting->pointers);
    free(rooting->is_named);
    free(rooting);
}
