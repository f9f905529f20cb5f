#include "report/holders/names/declarations.h"

#include "format/text.h"
#include "report/symbols/addresses.h"

enum { NESTING_LIMIT = 32 };

struct declared {
    uint64_t start, size; /* a variable's size is looked up only when it is needed */
    Dwarf_Die die;
};

struct declarations {
    Dwarf *dwarf, *alt;
    ARRAY(struct declared) places[SYMBOL_KINDS];
    struct map type_names; /* beside `types` */
    ARRAY(Dwarf_Die) types;
    ARRAY(char) scope; /* "outer::inner::", while they are read */
};

bool die_refers_to(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute value;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), target);
}

const char *declared_file(struct strings *strings, Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *file = dwarf_decl_file(die);
    const char *folder = dwarf_formstring(
        dwarf_attr_integrate(dwarf_diecu(die, &unit, NULL, NULL), DW_AT_comp_dir, &attribute));
    if (!file || file[0] == '/' || !folder || folder[0] != '/')
        return file;
    return strings_format(strings, "%s/%s", folder, after_prefix(file, "./") ?: file);
}

uint64_t type_size(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static void add_variable(struct declarations *declarations, Dwarf_Die *die)
{
    Dwarf_Attribute location, operand;
    Dwarf_Op *ops;
    size_t count;
    if (!dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &ops, &count) != 0 || count == 0 || count > 2)
        return;
    Dwarf_Addr place = ops[0].number;
    bool is_indexed = ops[0].atom == DW_OP_addrx || ops[0].atom == DW_OP_GNU_addr_index;
    if (is_indexed && (dwarf_getlocation_attr(&location, ops, &operand) != 0 ||
                       dwarf_formaddr(&operand, &place) != 0))
        return;
    if (count == 1 && (is_indexed || ops[0].atom == DW_OP_addr))
        array_push(&declarations->places[SYMBOL_OBJECT], (struct declared){place, 0, *die});
    else if (count == 2 &&
             (ops[1].atom == DW_OP_form_tls_address || ops[1].atom == DW_OP_GNU_push_tls_address))
        array_push(&declarations->places[SYMBOL_THREAD_LOCAL], (struct declared){place, 0, *die});
}

static void add_function(struct declarations *declarations, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start > 1)
            array_push(&declarations->places[SYMBOL_FUNCTION],
                       (struct declared){start, end - start, *die});
    }
}

static void extend_scope(struct declarations *declarations, const char *text)
{
    size_t size = strlen(text);
    array_reserve(&declarations->scope, declarations->scope.count + size);
    memcpy(declarations->scope.items + declarations->scope.count, text, size);
    declarations->scope.count += size;
}

static void add_type(struct declarations *declarations, Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    if (!name || dwarf_hasattr(die, DW_AT_declaration))
        return;
    bool added;
    extend_scope(declarations, name);
    map_intern(&declarations->type_names, declarations->scope.items, declarations->scope.count,
               &added);
    if (added)
        array_push(&declarations->types, *die);
}

static const char *scope_name(Dwarf_Die *scope)
{
    const char *name = dwarf_diename(scope);
    return name || dwarf_tag(scope) != DW_TAG_namespace ? name : "(anonymous namespace)";
}

static void read_scope(struct declarations *declarations, Dwarf_Die *scope, int depth)
{
    size_t scope_size = declarations->scope.count;
    Dwarf_Die die;
    each_child(&die, scope) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable)
            add_variable(declarations, &die);
        else if (is_record(tag))
            add_type(declarations, &die);
        else if (tag == DW_TAG_subprogram)
            add_function(declarations, &die);
        if (tag == DW_TAG_namespace) {
            extend_scope(declarations, scope_name(&die));
            extend_scope(declarations, "::");
        }
        if (depth < NESTING_LIMIT &&
            (tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
             (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration))))
            read_scope(declarations, &die, depth + 1);
        declarations->scope.count = scope_size;
    }
}

static void read_units(struct declarations *declarations, Dwarf *dwarf)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root, split;
    uint8_t type;
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, &split) == 0)
        read_scope(declarations, type == DW_UT_skeleton && split.addr ? &split : &root, 0);
}

static struct declarations *declarations_of(struct modules *modules, struct loaded *module)
{
    if (module->declarations)
        return module->declarations;
    struct declarations *declarations = module->declarations = xcalloc(1, sizeof *declarations);
    module_open(modules, module);
    /* Every process has the C library, whose DWARF is slow to unpack and tells a user nothing. Nor
     * does an interpreter's. */
    struct elf_file *file = file_with_dwarf(&module->files);
    if (!file || module->files.lacks_alt || module->is_libc || module->is_python ||
        modules->skips_names)
        return declarations;
    declarations->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (declarations->dwarf && module->files.alt.elf) {
        declarations->alt = dwarf_begin_elf(module->files.alt.elf, DWARF_C_READ, NULL);
        dwarf_setalt(declarations->dwarf, declarations->alt);
    }
    read_units(declarations, declarations->dwarf);
    read_units(declarations, declarations->alt);
    for (size_t kind = 0; kind < SYMBOL_KINDS; kind++)
        array_sort(&declarations->places[kind], compare_addresses);
    return declarations;
}

bool declaration_at(struct modules *modules, struct loaded *module, enum symbol_kind kind,
                    uint64_t place, Dwarf_Die *die, uint64_t *start)
{
    struct declarations *declarations = declarations_of(modules, module);
    struct declared *all = declarations->places[kind].items;
    size_t below = count_starting_by(all, declarations->places[kind].count, sizeof *all, place);
    /* A variable of no size may share its address with another. */
    for (size_t i = below; i-- > 0 && all[i].start == all[below - 1].start;) {
        Dwarf_Die type;
        if (all[i].size == 0 && die_refers_to(&all[i].die, DW_AT_type, &type))
            all[i].size = type_size(&type);
        const struct named_range *symbol = all[i].size ? NULL : module_symbol(module, kind, place);
        if (place - all[i].start < all[i].size || (symbol && symbol->start == all[i].start)) {
            *die = all[i].die;
            *start = all[i].start;
            return true;
        }
    }
    return false;
}

static bool find_type(const struct declarations *declarations, const char *name, size_t size,
                      Dwarf_Die *die, int depth)
{
    uint32_t index = map_find(&declarations->type_names, name, size);
    if (index != MAP_ABSENT) {
        *die = declarations->types.items[index];
        return true;
    }
    /* Classes inside classes are not listed. */
    const char *colon = memrchr(name, ':', size);
    Dwarf_Die outer;
    if (!colon || colon == name || depth == NESTING_LIMIT ||
        !find_type(declarations, name, colon - 1 - name, &outer, depth + 1))
        return false;
    size_t own_size = name + size - (colon + 1);
    each_child(die, &outer) {
        const char *own = dwarf_diename(die);
        if (is_record(dwarf_tag(die)) && own && strlen(own) == own_size &&
            memcmp(own, colon + 1, own_size) == 0 && !dwarf_hasattr(die, DW_AT_declaration))
            return true;
    }
    return false;
}

bool declared_type(struct modules *modules, struct loaded *module, const char *qualified_name,
                   Dwarf_Die *die)
{
    return find_type(declarations_of(modules, module), qualified_name, strlen(qualified_name), die,
                     0);
}

void declarations_free(struct modules *modules)
{
    array_each(module, &modules->all) {
        struct declarations *declarations = module->declarations;
        if (!declarations)
            continue;
        dwarf_end(declarations->dwarf);
        dwarf_end(declarations->alt);
        for (size_t kind = 0; kind < SYMBOL_KINDS; kind++)
            array_free(&declarations->places[kind]);
        map_free(&declarations->type_names);
        array_free(&declarations->types);
        array_free(&declarations->scope);
        free(declarations);
        module->declarations = NULL;
    }
}

/* A DIE does not point at its parent, but lies between that and the parent's next sibling. */
char *qualified_name(Dwarf_Die *die)
{
    Dwarf_Die declaration = *die, scope, child;
    if (!die_refers_to(die, DW_AT_specification, &declaration))
        die_refers_to(die, DW_AT_abstract_origin, &declaration);
    const char *own = dwarf_diename(die);
    if (!own || !dwarf_diecu(&declaration, &scope, NULL, NULL))
        return NULL;
    char *prefix = xstrdup("");
    for (int depth = 0; depth < NESTING_LIMIT; depth++) {
        Dwarf_Die around = {0};
        each_child(&child, &scope) {
            if (child.addr > declaration.addr)
                break;
            around = child;
        }
        if (!around.addr || around.addr == declaration.addr)
            break;
        scope = around;
        if (scope_name(&scope)) {
            char *longer = xasprintf("%s%s::", prefix, scope_name(&scope));
            free(prefix);
            prefix = longer;
        }
    }
    char *name = xasprintf("%s%s", prefix, own);
    free(prefix);
    return name;
}
