#include "report/symbols/vanished.h"

#include <dwarf.h>

enum { DEPTH_LIMIT = 1000 };

struct shaped_die {
    uint64_t shape;
    Dwarf_Die die;
};

static void *target_of(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}), target)
               ? target->addr
               : NULL;
}

/* 0 without variables: an empty stub has no instance either, and would resemble too much. */
static uint64_t shape_of(Dwarf_Die *function)
{
    Dwarf_Die child, type;
    uint64_t shape[2] = {0, (uintptr_t)target_of(function, DW_AT_type, &type)};
    bool has_variable = false;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        has_variable |= dwarf_tag(&child) == DW_TAG_variable;
        shape[0] = hash_bytes(shape, sizeof shape);
        shape[1] = (uintptr_t)target_of(&child, DW_AT_type, &type) + dwarf_tag(&child);
    }
    return has_variable ? hash_bytes(shape, sizeof shape) : 0;
}

static void collect_origins(Dwarf_Die *parent, struct map *origins, int depth)
{
    Dwarf_Die die, origin;
    for (int end = depth > DEPTH_LIMIT || dwarf_child(parent, &die); !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (is_function && dwarf_hasattr(&die, DW_AT_abstract_origin) &&
            target_of(&die, DW_AT_abstract_origin, &origin))
            map_intern(origins, &origin.addr, sizeof origin.addr, NULL);
        if (is_function || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace)
            collect_origins(&die, origins, depth + 1);
    }
}

static void search(struct vanished *vanished, Dwarf_Die *unit)
{
    struct map origins = {0};
    collect_origins(unit, &origins, 0);
    Dwarf_Die die;
    for (int end = dwarf_child(unit, &die); !end; end = dwarf_siblingof(&die, &die)) {
        if (dwarf_hasattr(&die, DW_AT_inline) &&
            map_find(&origins, &die.addr, sizeof die.addr) == MAP_ABSENT)
            array_push(&vanished->functions, (struct shaped_die){shape_of(&die), die});
    }
    map_free(&origins);
    vanished->searched = true;
}

const char *name_with_vanished(struct vanished *vanished, struct dwarf_names *names,
                               Dwarf_Die *call)
{
    const char *name = dwarf_function_name(names, call);
    Dwarf_Die origin, unit;
    uint64_t shape =
        name && target_of(call, DW_AT_abstract_origin, &origin) ? shape_of(&origin) : 0;
    if (shape && !vanished->searched && dwarf_diecu(call, &unit, NULL, NULL))
        search(vanished, &unit);
    array_each(function, &vanished->functions) {
        const char *other =
            shape && function->shape == shape ? dwarf_function_name(names, &function->die) : NULL;
        if (!other || other == name)
            continue;
        bool is_first = strcmp(other, name) < 0;
        char *both = xasprintf("%s or %s", is_first ? other : name, is_first ? name : other);
        name = strings_add(names->strings, both);
        free(both);
    }
    return name;
}
