/* Finds a module's binary and debug files. Only files that provably belong to it are returned. */
#ifndef SYMBOLS_LOCATE_H
#define SYMBOLS_LOCATE_H

#include "report/symbols/debuginfod.h"
#include "report/symbols/elf_file.h"
#include "report/symbols/symbolize.h"

struct locator {
    struct strings strings;
    ARRAY(const char *) debug_dirs;
    const char *sysroot; /* or NULL */
    ARRAY(long) pids;    /* running processes that may hold the files; the caller keeps this */
    bool indexed;
    ARRAY(struct pair) index; /* the build id and path of each file in the debug folders */
    struct debuginfod debuginfod;
};

/* Any of the files may be closed. The caller closes the others. */
struct module_files {
    struct elf_file binary;
    struct elf_file debug; /* a separate one, with DWARF or at least a symbol table */
    struct elf_file alt;   /* the alternate (dwz) file that the DWARF refers to */
    bool lacks_alt;        /* it refers to one that was not found */

    /* What stands at the recorded path, when that is not the binary. */
    int open_error; /* an errno, or 0 for another build */
    char other_build_id[BUILD_ID_TEXT_SIZE];
};

void locator_init(struct locator *locator, const struct symbol_options *options);
void locator_free(struct locator *locator);

void locate_module(struct locator *locator, const struct module *module,
                   struct module_files *files);

/* The one of `binary` and `debug` to read DWARF from, or NULL. */
struct elf_file *file_with_dwarf(struct module_files *files);

#endif
