/* Writes the code of a hook area (format/hooks.h). It touches no process. */
#ifndef ATTACH_GATES_H
#define ATTACH_GATES_H

#include "format/hooks.h"
#include "report/attach/allocators.h"
#include "report/base/error.h"

enum {
    GATE_LIMIT = 160,      /* no hook has more code */
    FUNCTION_PADDING = 16, /* bytes past a function's end that should be given with it */
};

struct area {
    uint64_t address;
    ARRAY(uint8_t) code; /* starts with the targets */
    ARRAY(struct hook) hooks;
};

struct function_code {
    uint64_t address, size;
    const uint8_t *bytes; /* size + FUNCTION_PADDING of them */
};

struct area area_at(uint64_t address, const struct hook_targets *targets);
void area_free(struct area *area);

/* Reads a module's bytes, by their address with the bias. */
typedef bool code_reader(const void *source, uint64_t address, void *bytes, size_t size);

struct module_code {
    const struct symbol_table *functions;
    uint64_t bias;
    code_reader *read;
    const void *source;
};

/* Hooks each entry point, those that free first. Fails if any cannot be hooked. */
bool hook_allocator(struct area *area, struct module_code module, struct error *error);

/* Returns NULL, or why the function cannot be hooked. Calls from between `start` and `end` pass by,
 * as libc's own do under LD_PRELOAD. */
const char *area_hook_import(struct area *area, struct function_code function, uint64_t wrapper,
                             uint64_t start, uint64_t end);

#endif
