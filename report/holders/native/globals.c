/* Global and thread-local variables, as roots: by DWARF, or else by symbol, or else by address. */
#include "report/base/text.h"
#include "report/holders/names/containers.h"
#include "report/holders/names/members.h"
#include "report/holders/native/reading.h"
#include "report/symbols/names.h"

/* Without symbols, this many pointers with no wider gap between them are taken for one table. */
enum { TABLE_POINTERS = 256, TABLE_GAP = 1024 };

struct variable {
    uint64_t start, size;
    const char *name, *file;
    uint32_t line, type;
};

struct area {
    struct loaded *module;
    enum symbol_kind kind;
    uint64_t base;      /* the address of place 0 */
    const char *thread; /* for thread-local storage */
    enum grip grip;
    ARRAY(struct pointer) pointers;
};

struct naming {
    struct reading *reading;
    struct map names; /* of variables, beside `owners` */
    ARRAY(uint64_t) owners;
    bool has_python;
};

static void collect(struct reading *reading, const struct pointer *pointer, void *context)
{
    struct area *area = context;
    if (reading->heap.blocks.items[pointer->block].kind != BLOCK_MAPPING || !area->module->is_libc)
        array_push(&area->pointers, *pointer);
}

static char *unnamed(const struct area *area, uint64_t place)
{
    return xasprintf(area->kind == SYMBOL_OBJECT ? "%s+0x%lx" : "%s+0x%lx (thread-local)",
                     area->module->name, place);
}

static size_t run_length(const struct area *area, size_t first)
{
    size_t end = first + 1;
    while (end < area->pointers.count &&
           area->pointers.items[end].address - area->pointers.items[end - 1].address <= TABLE_GAP)
        end++;
    return end - first;
}

/* Two files may each have a static variable of one name. */
static const char *unique_name(struct naming *naming, const struct area *area,
                               const struct variable *variable, char *name)
{
    uint64_t owner = area->module->start + variable->start;
    bool added;
    uint32_t index = map_intern(&naming->names, name, strlen(name), &added);
    if (added)
        array_push(&naming->owners, owner);
    struct strings *strings = &naming->reading->holders->strings;
    const char *kept = naming->owners.items[index] == owner
                           ? strings_add(strings, name)
                           : strings_format(strings, "%s (%s)", name, file_name_of(variable->file));
    free(name);
    return kept;
}

static struct variable variable_at(struct naming *naming, const struct area *area, size_t index)
{
    struct reading *reading = naming->reading;
    struct loaded *module = area->module;
    uint64_t place = area->pointers.items[index].address - area->base;
    struct variable variable = {.start = place, .size = 8, .file = module->module.path};
    if (module->is_python)
        return (struct variable){.size = UINT64_MAX, .name = PYTHON_ROOT};
    char *name = NULL;
    Dwarf_Die die;
    if (declaration_at(&reading->modules, module, area->kind, place, &die, &variable.start)) {
        int line = 0;
        dwarf_decl_line(&die, &line);
        name = qualified_name(&die);
        variable.file = declared_file(reading->types.strings, &die) ?: variable.file;
        variable.line = line;
        variable.type = type_of(&reading->types, module, &die);
        variable.size = variable.type ? type_at(&reading->types, variable.type)->size : 0;
    }
    const struct named_range *symbol = name ? NULL : module_symbol(module, area->kind, place);
    if (symbol) {
        name = plain_name(symbol->name);
        variable.start = symbol->start;
        variable.size = symbol->size;
    } else if (!name) {
        name = unnamed(area, variable.start);
        size_t run = run_length(area, index);
        if (run >= TABLE_POINTERS)
            variable.size = area->pointers.items[index + run - 1].address + 8 - area->base - place;
    }
    variable.name = unique_name(naming, area, &variable, familiar_name(name));
    free(name);
    return variable;
}

static uint32_t root_of(struct reading *reading, const struct area *area,
                        const struct variable *variable, const char *member)
{
    const struct type *type = variable->type ? type_at(&reading->types, variable->type) : NULL;
    const char *index = type && ends_with(type->name, "[]") ? "[]" : "";
    char *name = member ? xasprintf("%s%s.%s", variable->name, index, member) : NULL;
    uint32_t root =
        root_named(reading, (struct root){0, area->grip, name ?: variable->name, variable->file,
                                          variable->line, area->thread});
    free(name);
    return root;
}

static void add_area(struct naming *naming, struct area *area, struct range range)
{
    struct reading *reading = naming->reading;
    struct ranges parts = {0};
    ranges_subtract(range, area->kind == SYMBOL_OBJECT ? &reading->heap.claimed : &reading->ignored,
                    &parts);
    array_each(part, &parts)
        scan(reading, *part, collect, area);
    struct variable variable = {0};
    const char *last_member = NULL;
    uint32_t root = 0;
    for (size_t i = 0; i < area->pointers.count; i++) {
        const struct pointer *pointer = &area->pointers.items[i];
        uint64_t place = pointer->address - area->base;
        bool is_new = place - variable.start >= variable.size;
        if (is_new)
            variable = variable_at(naming, area, i);
        struct member member = member_at(&reading->types, variable.type, place - variable.start);
        if (is_new || member.path != last_member)
            root = root_of(reading, area, &variable, member.path);
        last_member = member.path;
        root_holds(reading, root, pointer, &member);
    }
    array_free(&area->pointers);
    array_free(&parts);
}

static enum grip grip_of(const struct loaded *module, bool has_python)
{
    /* An unknown allocator's tables point at all of its memory. */
    if (strstr(module->name, "malloc") && !module->module.is_program)
        return GRIP_LAST;
    /* Any object of Python's that a library points at leads on to all the others. */
    if (has_python && !module->is_python && !module->module.is_program)
        return GRIP_DOUBTFUL;
    return module->is_libc ? GRIP_TEMPORARY : GRIP_FIRM;
}

static void add_module(struct naming *naming, struct loaded *module)
{
    struct reading *reading = naming->reading;
    enum grip grip = grip_of(module, naming->has_python);
    array_each(data, &module->data)
        add_area(naming, &(struct area){module, SYMBOL_OBJECT, module->module.bias, .grip = grip},
                 *data);
    array_each(thread, &reading->target->threads) {
        uint64_t storage = module_tls(module, &reading->image, thread);
        char name[32];
        snprintf(name, sizeof name, "thread %ld", thread->id);
        if (storage)
            add_area(naming,
                     &(struct area){module, SYMBOL_THREAD_LOCAL, storage, name, .grip = grip},
                     (struct range){storage, storage + module->tls_size});
    }
}

void add_global_roots(struct reading *reading)
{
    struct naming naming = {.reading = reading};
    array_each(module, &reading->modules.all) {
        module_open(&reading->modules, module);
        naming.has_python |= module->is_python;
    }
    array_each(module, &reading->modules.all) {
        if (!ranges_have(&reading->ignored, module->start))
            add_module(&naming, module);
    }
    map_free(&naming.names);
    array_free(&naming.owners);
}
