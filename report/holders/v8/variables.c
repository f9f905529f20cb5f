#include "report/holders/v8/variables.h"

#include "format/javascript.h"
#include "report/base/text.h"
#include "report/holders/v8/scopes.h"
#include "report/holders/v8/scripts.h"
#include "report/holders/v8/source.h"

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
    uint32_t label;
    uint32_t votes; /* how many variables of this name point at it */
};

struct pointer {
    uint32_t root, target; /* an index into the graph's roots, and a node */
    enum grip grip;
    uint32_t label;
};

struct rooting {
    struct js_heap *heap;
    struct scopes scopes;
    struct tallies realms; /* by thread */
    ARRAY(struct variable) variables;
    struct pair_map root_index;
    ARRAY(struct pointer) pointers;
    uint8_t *is_named;
};

static void point(struct rooting *rooting, struct root root, uint32_t target)
{
    struct graph *graph = &rooting->heap->graph;
    bool added;
    uint32_t index =
        pair_map_intern(&rooting->root_index, (uintptr_t)root.name, (uintptr_t)root.thread, &added);
    if (added)
        array_push(&graph->roots, root);
    array_push(&rooting->pointers, (struct pointer){index, target, root.grip, LINK_HIDDEN});
}

static void give_to_engine(struct rooting *rooting, uint32_t node, enum grip grip)
{
    const char *name = js_text(rooting->heap, "V8's code and built-ins");
    point(rooting, (struct root){.grip = grip, .name = name}, node);
}

static enum rank rank_of(const char *file)
{
    enum author author = author_of(file);
    return author == BY_RUNTIME ? RANK_RUNTIME : author == BY_PACKAGE ? RANK_PACKAGE : RANK_OWN;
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
    enum rank rank = file ? rank_of(file) : RANK_GLOBAL;
    struct variable variable = {target, rank, name, file, thread, .label = edge->label};
    if (rank == RANK_RUNTIME) {
        /* Its modules import each other's objects, so a file would say little. */
        variable.file = NULL;
        if (is_timer_list(name, file)) {
            variable.rank = RANK_TIMERS;
            variable.name = "active timers";
        } else if (strcmp(name, "process") == 0) {
            variable.rank = RANK_GLOBAL;
        }
    }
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

static void add_scope(struct rooting *rooting, const struct scope *scope)
{
    struct js_heap *heap = rooting->heap;
    add_variables_of(rooting, scope->node, scope->function);
    give_to_engine(rooting, scope->node, GRIP_OF_LOADED_CODE);
    rooting->is_named[scope->node] = true;
    uint32_t module = module_of(heap, scope->node);
    if (module == NO_NODE)
        return;
    /* A snapshot has the exports in a table, one step further. */
    add_variables_of(rooting, module, scope->function);
    graph_each_edge(edge, &heap->graph, module)
        add_variables_of(rooting, edge->target, scope->function);
}

/* A function's name is code, wherever it is put. */
static bool is_spelled_global(const struct js_heap *heap, const struct edge *edge)
{
    const struct js_class *value = class_of(heap, edge->target);
    return (value->kind == JS_CLOSURE && value->name &&
            strcmp(value->name, label_text(heap, edge->label)) == 0) ||
           who_spells(&heap->spelling, owner_named(span_of(GLOBAL_OBJECT)),
                      name_of_label(edge->label), BY_ANYONE);
}

static void add_realm(struct rooting *rooting, uint32_t realm)
{
    struct js_heap *heap = rooting->heap;
    const char *thread = class_of(heap, realm)->thread;
    uint32_t global = global_object_of(heap, realm);
    if (global == NO_NODE || rooting->is_named[global] ||
        (*tally(&rooting->realms, (uintptr_t)thread, 0) > MOST_GLOBALS &&
         js_follow(heap, global, js_property(heap, "process")) == NO_NODE))
        return;
    give_to_engine(rooting, realm, GRIP_OF_LOADED_CODE);
    rooting->is_named[global] = true;
    point(rooting, (struct root){.name = js_text(heap, GLOBAL_OBJECT), .thread = thread}, global);
    graph_each_edge(edge, &heap->graph, global) {
        if (is_property(edge->label) && is_spelled_global(heap, edge))
            add_variable(rooting, edge, NULL, thread);
    }
}

/* require() keeps each module under its path. Modules all point at each other, as parents and
 * children, so each is a root. One that was deleted from there is left to whatever keeps it. */
static void add_required_modules(struct rooting *rooting)
{
    struct js_heap *heap = rooting->heap;
    array_each(edge, &heap->graph.edges) {
        if (!is_required_module(heap, edge))
            continue;
        const char *file = js_text(heap, "%s", label_text(heap, edge->label));
        const char *name = js_text(heap, "module %s", script_title(file));
        array_push(&rooting->variables, (struct variable){edge->target, RANK_LOADER, name, file,
                                                          class_of(heap, edge->target)->thread,
                                                          .label = js_property(heap, "module")});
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
    struct tallies votes = {0}, main_names = {0};
    ARRAY(const char *) first_files = {0};
    array_each(variable, &rooting->variables)
        ++*tally(&votes, (uintptr_t)variable->name, variable->target);
    array_each(variable, &rooting->variables)
        variable->votes = *tally(&votes, (uintptr_t)variable->name, variable->target);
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
        if (variable->thread && *tally(&main_names, (uintptr_t)name, 0))
            name = js_text(heap, "%s (worker)", name);
        else if (!variable->thread)
            ++*tally(&main_names, (uintptr_t)name, 0);
        point(rooting,
              (struct root){.name = name, .file = variable->file, .thread = variable->thread},
              variable->target);
        array_last(&rooting->pointers)->label = variable->label;
    }
    tallies_free(&votes);
    tallies_free(&main_names);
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
    array_sort(&rooting->pointers, compare_pointers);
    array_each(pointer, &rooting->pointers) {
        if (pointer == rooting->pointers.items || pointer->root != pointer[-1].root) {
            struct root *root = &heap->graph.roots.items[pointer->root];
            root->node = graph_add_node(&heap->graph, 0);
            root->grip = GRIP_FIRM;
            array_push(
                &heap->node_classes,
                js_add_class(heap, (struct js_class){.script = root->file, .kind = JS_ROOTS}));
        }
        graph_add_edge(&heap->graph, pointer->target, pointer->grip, pointer->label);
    }
}

static void add_realms_and_code(struct rooting *rooting)
{
    struct js_heap *heap = rooting->heap;
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        if (class_of(heap, node)->kind == JS_REALM)
            ++*tally(&rooting->realms, (uintptr_t)class_of(heap, node)->thread, 0);
    }
    for (uint32_t node = 0; node < graph_node_count(&heap->graph); node++) {
        enum js_kind kind = class_of(heap, node)->kind;
        if (kind == JS_REALM)
            add_realm(rooting, node);
        uint32_t script = kind == JS_FUNCTION_CODE ? js_follow(heap, node, LINK_SCRIPT) : NO_NODE;
        if (script != NO_NODE && is_loaded_once(&rooting->scopes, class_of(heap, script)))
            give_to_engine(rooting, node, GRIP_OF_LOADED_CODE);
    }
}

void add_js_roots(struct js_heap *heap)
{
    struct rooting rooting = {heap, .is_named = xcalloc(graph_node_count(&heap->graph), 1)};
    scopes_find(&rooting.scopes, heap);
    array_each(scope, &rooting.scopes.all) {
        if (scope->is_root)
            add_scope(&rooting, scope);
    }
    add_realms_and_code(&rooting);
    add_required_modules(&rooting);
    name_objects(&rooting);
    array_each(root, &heap->roots)
        add_given_root(&rooting, root);
    set_grips(&rooting);
    add_root_nodes(&rooting);

    scopes_free(&rooting.scopes);
    tallies_free(&rooting.realms);
    pair_map_free(&rooting.root_index);
    array_free(&rooting.variables);
    array_free(&rooting.pointers);
    free(rooting.is_named);
}
