#include "report/holders/names/types.h"

#include "report/holders/names/containers.h"

enum { CHAIN_LIMIT = 16 };

static const char *keep(struct types *types, char *text)
{
    const char *kept = strings_add(types->strings, text);
    free(text);
    return kept;
}

/* *index is the place of its number, which is UNKNOWN_TYPE until it is added. */
static bool is_known(struct types *types, uint64_t first, uint64_t second, uint32_t *index)
{
    bool added;
    *index = pair_map_intern(&types->index, first, second, &added);
    if (added)
        array_push(&types->numbers, UNKNOWN_TYPE);
    return !added;
}

static uint32_t add_type(struct types *types, uint32_t index, struct type type)
{
    if (!type.array_name)
        type.array_name = strings_format(types->strings, "%s[]", type.name);
    array_push(&types->all, type);
    return types->numbers.items[index] = (uint32_t)types->all.count;
}

static int language_of(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));
}

static bool is_open_ended(Dwarf_Die *record)
{
    Dwarf_Die member, last = {0}, type, item;
    each_child(&member, record) {
        if (dwarf_tag(&member) == DW_TAG_member)
            last = member;
    }
    return last.addr && die_refers_to(&last, DW_AT_type, &type) &&
           dwarf_tag(&type) == DW_TAG_array_type && die_refers_to(&type, DW_AT_type, &item) &&
           type_size(&type) <= type_size(&item);
}

static void name_record(struct types *types, struct type *type, const char *alias)
{
    const char *own = dwarf_diename(&type->die);
    const char *keyword = dwarf_tag(&type->die) == DW_TAG_union_type ? "union" : "struct";
    type->qualified_name = keep(types, qualified_name(&type->die));
    type->is_open_ended = is_open_ended(&type->die);
    int language = language_of(&type->die);
    if (!own)
        type->name = alias ? strings_add(types->strings, alias)
                           : strings_format(types->strings, "unnamed %s", keyword);
    else if (language == DW_LANG_Rust)
        type->name = keep(types, familiar_name(own));
    else if (language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11)
        type->name = strings_format(types->strings, "%s %s", keyword, own);
    else
        type->name = keep(types, familiar_name(type->qualified_name));
}

/* A unit may only declare a type that another defines. */
static void complete(struct types *types, struct loaded *module, Dwarf_Die *die)
{
    Dwarf_Die definition;
    char *name = dwarf_hasattr(die, DW_AT_declaration) ? qualified_name(die) : NULL;
    if (name && declared_type(types->modules, module, name, &definition))
        *die = definition;
    free(name);
}

static uint32_t type_from(struct types *types, struct loaded *module, Dwarf_Die die, int depth)
{
    uint32_t index;
    if (is_known(types, (uintptr_t)die.addr, 0, &index) || depth == CHAIN_LIMIT)
        return types->numbers.items[index];
    const char *alias = dwarf_tag(&die) == DW_TAG_typedef ? dwarf_diename(&die) : NULL;
    if (dwarf_peel_type(&die, &die) != 0)
        return UNKNOWN_TYPE;
    Dwarf_Die inner;
    if (die_refers_to(&die, DW_AT_signature, &inner))
        die = inner;
    complete(types, module, &die);
    struct type type = {.die = die, .module = module, .size = type_size(&die)};
    int tag = dwarf_tag(&die);
    if (is_record(tag)) {
        name_record(types, &type, alias);
    } else if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
        type.name = strings_add(types->strings, dwarf_diename(&die) ?: "enum");
        type.is_scalar = true;
    } else if (tag != DW_TAG_subroutine_type) {
        if (die_refers_to(&die, DW_AT_type, &inner))
            type.element = type_from(types, module, inner, depth + 1);
        const char *name = type.element ? type_at(types, type.element)->name : "void";
        type.name =
            strings_format(types->strings, tag == DW_TAG_array_type ? "%s[]" : "%s *", name);
        type.size = tag == DW_TAG_array_type ? type.size : sizeof(void *);
    }
    return type.name ? add_type(types, index, type) : UNKNOWN_TYPE;
}

uint32_t type_of(struct types *types, struct loaded *module, Dwarf_Die *die)
{
    Dwarf_Die type;
    return die_refers_to(die, DW_AT_type, &type) ? type_from(types, module, type, 0) : UNKNOWN_TYPE;
}

uint32_t type_named(struct types *types, struct loaded *module, const char *name)
{
    Dwarf_Die die;
    if (declared_type(types->modules, module, name, &die))
        return type_from(types, module, die, 0);
    uint32_t index;
    name = strings_add(types->strings, name);
    if (is_known(types, (uintptr_t)name, FORM_NAME_ONLY, &index))
        return types->numbers.items[index];
    return add_type(types, index, (struct type){FORM_NAME_ONLY, .name = name});
}

uint32_t type_around(struct types *types, enum type_form form, uint32_t element, unsigned link_size)
{
    uint32_t index;
    if (element == UNKNOWN_TYPE)
        return UNKNOWN_TYPE;
    if (is_known(types, element, (uint64_t)link_size << 8 | form, &index))
        return types->numbers.items[index];
    const struct type *inner = type_at(types, element);
    struct type type = {form,
                        inner->name,
                        inner->array_name,
                        inner->size + link_size,
                        element,
                        link_size,
                        .is_scalar = form == FORM_ARRAY && inner->is_scalar};
    type.is_open_ended = inner->size == 0;
    if (form == FORM_BUCKETS) {
        type.name = type.array_name = strings_add(types->strings, "hash buckets");
        type.size = sizeof(void *);
    }
    return add_type(types, index, type);
}

void types_free(struct types *types)
{
    array_free(&types->all);
    array_free(&types->numbers);
    array_free(&types->vtable_types);
    array_free(&types->members);
    pair_map_free(&types->index);
    pair_map_free(&types->member_index);
    pair_map_free(&types->vtable_index);
}
