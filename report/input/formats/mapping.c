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

static bool is_of_file(const struct mapping *mapping)
{
    const char *path = mapping->path;
    return path[0] && path[0] != '[' && !starts_with(path, "/memfd:") &&
           !strstr(path, "hugepage") && !strstr(path, "hugetlb");
}

/* From one file's first mapping to its last. A program at a fixed address comes first and lies
 * low, and may have had its headers moved too. */
static void restore_file(struct mapping *all, struct mapping *head, const struct mapping *last)
{
    enum { HIGHEST_FIXED_ADDRESS = 1 << 30 };
    const struct mapping file = *head;
    while (head > all && file.start < HIGHEST_FIXED_ADDRESS && !is_of_file(head - 1))
        head--;
    bool is_fixed = head == all && file.start < HIGHEST_FIXED_ADDRESS, was_moved = false;
    if (!is_fixed && (file.file_offset != 0 || head->start != file.start))
        return;
    for (const struct mapping *at = head; at <= last; at++)
        was_moved |= at->has_code && !is_of_file(at);
    for (struct mapping *at = head; was_moved && at <= last; at++) {
        at->path = file.path;
        at->file_offset = at->start - (is_fixed ? 0 : file.start);
        at->has_elf_addresses = true;
    }
}

void restore_remapped_code(struct mapping *mappings, size_t count)
{
    struct mapping *head = NULL, *last = NULL;
    for (size_t i = 0; i < count; i++) {
        struct mapping *at = &mappings[i];
        if (!is_of_file(at))
            continue;
        bool starts_anew = head && at->file_offset == 0 && at->start != last->end;
        if (head && (starts_anew || strcmp(at->path, head->path) != 0)) {
            restore_file(mappings, head, last);
            head = NULL;
        }
        head = head ?: at;
        last = at;
    }
    if (head)
        restore_file(mappings, head, last);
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
                                     .addresses_are_file_offsets =
                                         !mapping->has_elf_addresses && (mapping->start || bias)});
    }
    return builder_address(builder, mapping->module, address - bias);
}
