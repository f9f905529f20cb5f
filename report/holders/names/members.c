#include "report/holders/names/members.h"

#include "report/base/text.h"
#include "report/holders/names/containers.h"

#include <ctype.h>

enum { DEPTH_LIMIT = 48, PATH_SIZE = 200 };

/* Offsets above this are in arrays, and too many to remember one by one. */
enum { REMEMBERED_OFFSETS = 4096 };

/* The way from a type down to one of its words. */
struct descent {
    char path[PATH_SIZE];
    bool in_array; /* since the last name */
    const char *container;
    uint32_t disguised; /* what a container's pointers really lead to */
    const char *record; /* the name of the innermost struct */
    uint32_t pointee;
    bool is_pointer, is_data, is_vector, is_weak;
    int depth;
};

static void descend(struct types *types, uint32_t number, uint64_t offset, struct descent *descent);

/* Rust calls the parts of a tuple __0 and __1. */
static void add_name(struct descent *descent, const char *name)
{
    if (!name || (starts_with(name, "__") && isdigit((unsigned char)name[2])))
        return;
    size_t size = strlen(descent->path);
    snprintf(descent->path + size, PATH_SIZE - size, "%s%s%s",
             size && descent->in_array ? "[]" : "", size ? "." : "", name);
    descent->in_array = false;
}

static uint32_t template_argument(struct types *types, struct type *type, unsigned place)
{
    Dwarf_Die child;
    each_child(&child, &type->die) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter && place-- == 0)
            return type_of(types, type->module, &child);
    }
    return UNKNOWN_TYPE;
}

static bool place_of(Dwarf_Die *member, Dwarf_Word *place)
{
    Dwarf_Attribute value;
    *place = 0;
    if (dwarf_hasattr(member, DW_AT_declaration) || dwarf_hasattr(member, DW_AT_bit_size))
        return false;
    return !dwarf_attr(member, DW_AT_data_member_location, &value) ||
           dwarf_formudata(&value, place) == 0;
}

/* Several members may cover one word: in a union, in a Rust enum, or beside an empty base class. */
struct choice {
    struct descent best;
    bool is_made, is_ambiguous;
};

static void consider_members(struct types *types, const struct type *record, Dwarf_Die *parent,
                             uint64_t offset, const struct descent *from, struct choice *choice)
{
    Dwarf_Die child;
    each_child(&child, parent) {
        int tag = dwarf_tag(&child);
        Dwarf_Word place;
        struct descent trial = *from;
        if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && ++trial.depth < DEPTH_LIMIT)
            consider_members(types, record, &child, offset, &trial, choice);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !place_of(&child, &place) ||
            place > offset)
            continue;
        uint32_t type = type_of(types, record->module, &child);
        if (!type || (offset - place >= type_at(types, type)->size &&
                      !(record->is_open_ended && offset >= record->size - sizeof(void *) &&
                        dwarf_tag((Dwarf_Die *)&type_at(types, type)->die) == DW_TAG_array_type)))
            continue;
        if (tag == DW_TAG_member && !is_library_type(record->qualified_name) &&
            dwarf_tag(parent) != DW_TAG_variant)
            add_name(&trial, dwarf_diename(&child));
        descend(types, type, offset - place, &trial);
        if (choice->is_made && choice->best.is_pointer)
            choice->is_ambiguous |= trial.is_pointer && trial.pointee != choice->best.pointee;
        else if (!choice->is_made || !trial.is_data)
            choice->best = trial;
        choice->is_made = true;
    }
}

static void descend_record(struct types *types, struct type *record, uint64_t offset,
                           struct descent *descent)
{
    bool is_library = is_library_type(record->qualified_name);
    const struct container_rule *rule = is_library ? container_rule(record->qualified_name) : NULL;
    uint32_t element = rule ? template_argument(types, record, rule->argument) : UNKNOWN_TYPE;
    if (element && rule->disguise == DISGUISES_VALUE) {
        descend(types, element, offset, descent);
        return;
    }
    if (element)
        descent->disguised =
            type_around(types, rule->disguise == DISGUISES_NODES ? FORM_NODE : FORM_ARRAY, element,
                        rule->link_size);
    const char *container = is_library ? container_name(record->qualified_name) : NULL;
    descent->container = descent->container ?: container;
    descent->is_vector |=
        container && (!strcmp(container, "std::vector") || !strcmp(container, "Vec"));
    const char *weak = is_library ? weak_pointer_name(record->qualified_name) : NULL;
    descent->is_weak |= weak != NULL;
    add_name(descent, weak);
    descent->record = record->name;
    struct choice choice = {0};
    consider_members(types, record, &record->die, offset, descent, &choice);
    if (choice.is_made && !choice.is_ambiguous)
        *descent = choice.best;
    descent->is_pointer |= choice.is_ambiguous;
}

static void arrive_at_pointer(struct types *types, uint32_t target, struct descent *descent)
{
    descent->is_pointer = true;
    descent->pointee = descent->disguised ?: target;
    if (descent->disguised && target && type_at(types, descent->disguised)->form == FORM_NODE &&
        ends_with(type_at(types, target)->name, "*"))
        descent->pointee = type_around(types, FORM_BUCKETS, descent->disguised, 0);
}

static void descend(struct types *types, uint32_t number, uint64_t offset, struct descent *descent)
{
    if (number == UNKNOWN_TYPE || ++descent->depth >= DEPTH_LIMIT)
        return;
    struct type type = *type_at(types, number);
    if (type.form == FORM_BUCKETS || (type.form == FORM_NODE && offset < type.link_size)) {
        arrive_at_pointer(types, type.form == FORM_NODE ? number : type.element, descent);
    } else if (type.form == FORM_NODE || type.form == FORM_ARRAY) {
        descend(types, type.element, offset - type.link_size, descent);
    } else if (type.form == FORM_NAME_ONLY || type.is_scalar) {
        descent->is_data = type.is_scalar && type.size < sizeof(void *);
    } else if (is_record(dwarf_tag(&type.die))) {
        descend_record(types, &type, offset, descent);
    } else if (dwarf_tag(&type.die) != DW_TAG_array_type) {
        if (offset == 0)
            arrive_at_pointer(types, type.element, descent);
    } else if (type.element && type_at(types, type.element)->size > 0) {
        descent->in_array = true;
        descend(types, type.element, offset % type_at(types, type.element)->size, descent);
    }
}

static struct member work_out(struct types *types, uint32_t type, uint64_t offset)
{
    struct descent descent = {0};
    descend(types, type, offset, &descent);
    const struct type *pointee = descent.pointee ? type_at(types, descent.pointee) : NULL;
    return (struct member){.path =
                               descent.path[0] ? strings_add(types->strings, descent.path) : NULL,
                           .container = descent.container,
                           .pointee = descent.pointee,
                           .is_pointer = descent.is_pointer,
                           .is_data = descent.is_data,
                           .is_vector = descent.is_vector && pointee,
                           .is_weak = descent.is_weak,
                           .is_link = pointee && pointee->name == descent.record};
}

struct member member_at(struct types *types, uint32_t number, uint64_t offset)
{
    if (number == UNKNOWN_TYPE)
        return (struct member){0};
    struct type type = *type_at(types, number);
    if (type.form == FORM_PLAIN && type.element && dwarf_tag(&type.die) == DW_TAG_array_type &&
        type_at(types, type.element)->size > 0)
        offset %= type_at(types, type.element)->size;
    if (offset >= REMEMBERED_OFFSETS)
        return work_out(types, number, offset);
    bool added;
    uint32_t index = pair_map_intern(&types->member_index, number, offset, &added);
    if (added)
        array_push(&types->members, work_out(types, number, offset));
    return types->members.items[index];
}
