/* The program and the libraries that a target has loaded, and their symbols. */
#ifndef HOLDERS_MODULES_H
#define HOLDERS_MODULES_H

#include "report/holders/memory/image.h"
#include "report/symbols/locate.h"

struct named_range {
    uint64_t start, size; /* less the load bias, or an offset in thread-local storage */
    const char *name;
};

enum symbol_kind { SYMBOL_OBJECT, SYMBOL_THREAD_LOCAL, SYMBOL_FUNCTION, SYMBOL_KINDS };

struct loaded {
    uint64_t start; /* first, to search by */
    struct module module;
    const char *name;   /* of its file */
    struct ranges data; /* its writable segments */
    uint64_t dynamic;   /* the address of its dynamic section, or 0 */
    uint64_t tls_size;
    unsigned tls_id; /* its place in a thread's table of thread-local storage; 0 if unknown */
    bool is_libc;    /* the C library, or its loader */

    bool is_open;
    bool is_python;   /* CPython's interpreter */
    bool is_stripped; /* its file was found, but only with the symbols that it exports */
    struct module_files files;
    ARRAY(struct named_range) symbols[SYMBOL_KINDS];
    struct declarations *declarations;
};

struct modules {
    struct target *target;
    struct locator locator;
    bool skips_names; /* then only the binaries of a running process are opened, to unwind by */
    ARRAY(struct loaded) all; /* in order of address */
};

void modules_find(struct modules *modules, struct target *target,
                  const struct symbol_options *options);
void modules_free(struct modules *modules);

/* Returns NULL for an address in no module. */
struct loaded *module_at(const struct modules *modules, uint64_t address);

/* Finds its files and reads its symbols, if that has not been done. */
void module_open(struct modules *modules, struct loaded *module);

/* The symbol that covers an address or offset of an open module, or NULL. */
const struct named_range *module_symbol(const struct loaded *module, enum symbol_kind kind,
                                        uint64_t place);

/* The bytes that an open module's file has for an address. They are constants, and so never the
 * program's data. Returns NULL if there are none. */
const char *module_constants(const struct loaded *module, uint64_t address, size_t *size);

/* Where one thread keeps a module's thread-local variables, or 0. */
uint64_t module_tls(const struct loaded *module, const struct image *image,
                    const struct thread *thread);

#endif
