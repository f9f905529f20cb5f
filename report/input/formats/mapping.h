/* A range of addresses that holds part of a file, as other profilers describe it. */
#ifndef INPUT_FORMATS_MAPPING_H
#define INPUT_FORMATS_MAPPING_H

#include "report/input/formats/builder.h"

struct mapping {
    uint64_t start, end, file_offset;
    const char *path, *build_id; /* the profile's strings */
    bool is_program;
    bool is_allocator;
    bool has_code;          /* only in a dump's memory map, which lists the rest too */
    bool has_elf_addresses; /* `file_offset` is the address that the ELF file gives `start` */
    uint32_t module;        /* NONE until an address lies in it */
};

/* Completes a mapping from its range, path and build id, whose texts it copies. Set `is_program`
 * if it comes first: a library is still not taken for the program. */
struct mapping make_mapping(struct builder *builder, struct mapping mapping);

/* A program that moves its code to huge pages leaves it in a mapping of no file. This gives such
 * code back to the file whose other mappings surround it. Takes a whole memory map, in order. */
void restore_remapped_code(struct mapping *mappings, size_t count);

/* The location of an address within a call instruction. `mapping` may be NULL. */
uint32_t mapped_location(struct builder *builder, struct mapping *mapping, uint64_t address);

#endif
