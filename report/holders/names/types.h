/* Types, numbered from 1, and what stands at each offset of one. */
#ifndef HOLDERS_TYPES_H
#define HOLDERS_TYPES_H

#include "report/holders/graph/pairs.h"
#include "report/holders/names/declarations.h"

enum { UNKNOWN_TYPE = 0 };

enum type_form {
    FORM_PLAIN,
    FORM_NAME_ONLY, /* a class that is known by its vtable alone */
    FORM_NODE,      /* of a container: links, and then `element` */
    FORM_BUCKETS,   /* pointers to nodes, which are `element` */
    FORM_ARRAY,     /* of `element`, on both sides of where it is pointed at */
};

struct type {
    enum type_form form;
    const char *name, *array_name; /* "struct session", "struct session[]" */
    uint64_t size;                 /* 0 if unknown */
    uint32_t element, link_size;
    bool is_scalar;
    bool is_open_ended; /* its last member is an array that goes on past its size */
    const char *qualified_name;
    Dwarf_Die die;
    struct loaded *module;
};

/* A place in a type where a pointer was found. */
struct member {
    const char *path;      /* "index.by_name", "slots[].key"; NULL inside a library's type */
    const char *container; /* "std::map", or NULL */
    uint32_t pointee;
    bool is_pointer;
    bool is_data;   /* padding, or a number too small to be an address */
    bool is_vector; /* the start of a std::vector's or Vec's elements */
    bool is_weak;   /* it keeps the block, though not the object in it */
    bool is_link;   /* it points at the type that it is a member of */
};

/* Set the first two and zero the rest. Names belong to `strings`. */
struct types {
    struct modules *modules;
    struct strings *strings;
    ARRAY(struct type) all;
    struct pair_map index, member_index, vtable_index;
    ARRAY(uint32_t) numbers, vtable_types;
    ARRAY(struct member) members;
};

void types_free(struct types *types);

/* Of a variable, a member or a pointer's target. */
uint32_t type_of(struct types *types, struct loaded *module, Dwarf_Die *die);

/* The class of this name, with its members if the module's DWARF has them. */
uint32_t type_named(struct types *types, struct loaded *module, const char *name);

/* The result moves when types are added. */
static inline const struct type *type_at(const struct types *types, uint32_t number)
{
    return &types->all.items[number - 1];
}

/* A type that stands for another, in a container. */
uint32_t type_around(struct types *types, enum type_form form, uint32_t element,
                     unsigned link_size);

#endif
