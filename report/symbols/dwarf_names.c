/* A mangled name says everything, but GCC gives none to a function that is local to its file,
 * and the demangler does not know the newest forms, such as Clang's constrained templates. Then the
 * name is put together from the scopes around the declaration. */
#include "report/symbols/dwarf_names.h"

#include "report/base/text.h"
#include "report/symbols/names.h"

#include <dwarf.h>

/* Damaged DIEs may refer to each other in a circle. */
enum { REFERENCE_LIMIT = 16, NESTING_LIMIT = 64 };

/* A DIE's children, in the order of the file. */
struct child_list {
    ARRAY(Dwarf_Die) children;
};

static const char *string_attribute(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

/* The function's symbol, if that says more than its name does. Else NULL. */
static const char *linkage_name_of(Dwarf_Die *function)
{
    const char *symbol = string_attribute(function, DW_AT_linkage_name);
    if (!symbol)
        symbol = string_attribute(function, DW_AT_MIPS_linkage_name);
    if (symbol && demangles(symbol))
        return symbol;
    /* GCC makes a function of each OpenMP region, and gives it its symbol for a name. */
    const char *name = string_attribute(function, DW_AT_name);
    return name && strstr(name, "._omp_fn.") ? name : NULL;
}

static bool follow_reference(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(die, attribute, &value), &target))
        return false;
    *die = target;
    return true;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < REFERENCE_LIMIT; i++) {
        if (!follow_reference(&die, DW_AT_abstract_origin) &&
            !follow_reference(&die, DW_AT_specification) &&
            !follow_reference(&die, DW_AT_signature))
            break;
    }
    return die;
}

static struct child_list children_of(struct dwarf_names *names, Dwarf_Die *parent)
{
    bool added;
    uint32_t index = map_intern(&names->parents, &parent->addr, sizeof parent->addr, &added);
    if (added) {
        struct child_list child_list = {0};
        Dwarf_Die child;
        for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
            array_push(&child_list.children, child);
        array_push(&names->child_lists, child_list);
    }
    return names->child_lists.items[index];
}

/* DIEs do not point at their parents, but each lies between its parent and that one's next
 * sibling. Returns false for a child of the unit. */
static bool find_parent(struct dwarf_names *names, Dwarf_Die *die, Dwarf_Die *parent)
{
    if (!dwarf_diecu(die, parent, NULL, NULL))
        return false;
    for (int depth = 0; depth < NESTING_LIMIT; depth++) {
        struct child_list child_list = children_of(names, parent);
        size_t low = 0, high = child_list.children.count;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (child_list.children.items[middle].addr <= die->addr)
                low = middle + 1;
            else
                high = middle;
        }
        if (low == 0)
            return false;
        if (child_list.children.items[low - 1].addr == die->addr)
            return depth > 0;
        *parent = child_list.children.items[low - 1];
    }
    return false;
}

static bool is_lambda(Dwarf_Die *type)
{
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        const char *name = dwarf_diename(&member);
        if (name && (starts_with(name, "operator()") || strstr(name, "<lambda")))
            return true;
    }
    return false;
}

/* Returns NULL for a DIE that adds nothing to a name, such as a block. */
static const char *own_name_of(Dwarf_Die *scope)
{
    const char *name = string_attribute(scope, DW_AT_name);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : ANONYMOUS_NAMESPACE;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return name ? name : is_lambda(scope) ? LAMBDA : "{unnamed type}";
    case DW_TAG_subprogram:
        return name;
    default:
        return NULL;
    }
}

static char *qualify(const char *scope, char *name)
{
    char *qualified = name ? xasprintf("%s::%s", scope, name) : xstrdup(scope);
    free(name);
    return qualified;
}

static char *qualified_name_of(struct dwarf_names *names, Dwarf_Die scope)
{
    char *name = NULL;
    for (int depth = 0; depth < NESTING_LIMIT; depth++) {
        const char *symbol =
            dwarf_tag(&scope) == DW_TAG_subprogram ? linkage_name_of(&scope) : NULL;
        if (symbol) {
            char *outer = plain_name(symbol);
            name = qualify(outer, name);
            free(outer);
            break;
        }
        Dwarf_Die declaration = declaration_of(scope);
        const char *own = own_name_of(&declaration);
        if (own)
            name = qualify(own, name);
        if (!find_parent(names, &declaration, &scope))
            break;
    }
    char *plain = name ? plain_cpp_name(name) : NULL;
    free(name);
    return plain;
}

static bool may_be_cpp(Dwarf_Die *die)
{
    Dwarf_Die unit;
    switch (dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL))) {
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case 0x2a: /* C++17 and C++20, which older headers do not name */
    case 0x2b:
    case -1: /* the units that dwz shares have no language */
        return true;
    default:
        return false;
    }
}

static char *name_of(struct dwarf_names *names, Dwarf_Die *function)
{
    const char *symbol = linkage_name_of(function), *name = string_attribute(function, DW_AT_name);
    if (symbol)
        return plain_name(symbol);
    if (!name)
        return NULL;
    Dwarf_Die declaration = declaration_of(*function);
    return may_be_cpp(&declaration) ? qualified_name_of(names, declaration) : plain_name(name);
}

const char *dwarf_function_name(struct dwarf_names *names, Dwarf_Die *function)
{
    Dwarf_Die origin = *function;
    if (dwarf_tag(function) == DW_TAG_inlined_subroutine)
        follow_reference(&origin, DW_AT_abstract_origin);
    bool added;
    uint32_t index = map_intern(&names->declarations, &origin.addr, sizeof origin.addr, &added);
    if (added) {
        char *name = name_of(names, &origin);
        array_push(&names->names, name && name[0] ? strings_add(names->strings, name) : NULL);
        free(name);
    }
    return names->names.items[index];
}

void dwarf_names_free(struct dwarf_names *names)
{
    array_each(child_list, &names->child_lists)
        array_free(&child_list->children);
    array_free(&names->child_lists);
    array_free(&names->names);
    map_free(&names->parents);
    map_free(&names->declarations);
}
