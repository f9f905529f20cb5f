#include "report/input/formats/mapping.h"

#include "report/base/text.h"

static bool may_be_program(const char *name)
{
    return name[0] != '\0' && name[0] != '[' && !ends_with(name, ".so") && !strstr(name, ".so.");
}

struct mapping make_mapping(struct builder *builder, struct mapping mapping)
{
    struct strings *strings = &builder->profile->strings;
    if (!builder_spend_text(builder, strlen(mapping.path) + strlen(mapping.build_id)))
        mapping.path = mapping.build_id = "";
    /* Go's own build ids are not hexadecimal, and are not in the note that symbols are found by. */
    bool is_gnu = mapping.build_id[strspn(mapping.build_id, "0123456789abcdef")] == '\0';
    mapping.build_id = strings_add(strings, is_gnu ? mapping.build_id : "");
    mapping.path = strings_add(strings, mapping.path);

    const char *name = file_name_of(mapping.path);
    mapping.is_allocator = starts_with(name, "libjemalloc") || starts_with(name, "libtcmalloc");
    mapping.is_program &= may_be_program(name);
    if (mapping.is_program)
        builder_set_program(builder, mapping.path);
    mapping.module = NONE;
    return mapping;
}

uint32_t mapped_location(struct builder *builder, struct mapping *mapping, uint64_t address)
{
    if (!mapping || (mapping->path[0] == '\0' && mapping->build_id[0] == '\0'))
        return builder_address(builder, NONE, address);
    /* A writer that does not know where the program lay gives a mapping that starts at 0. */
    uint64_t bias = mapping->start - mapping->file_offset;
    if (mapping->module == NONE) {
        mapping->module = builder_module(
            builder, (struct module){.path = mapping->path,
                                     .build_id = mapping->build_id,
                                     .bias = bias,
                                     .start = mapping->start,
                                     .end = mapping->end,
                                     .is_program = mapping->is_program,
                                     .addresses_are_file_offsets = mapping->start || bias});
    }
    return builder_address(builder, mapping->module, address - bias);
}
