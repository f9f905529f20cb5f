/* The tables in which HotSpot describes its own C++ classes to debuggers. Each look-up searches a
 * whole table, so they are for start-up. Each gives VM_MISSING for a name that is not there. */
#ifndef PRELOAD_JVM_VM_STRUCTS_H
#define PRELOAD_JVM_VM_STRUCTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VM_MISSING = -1 };

/* A field's offset in bytes, or the address of a static one. */
int64_t vm_field(const char *type, const char *field);

int64_t vm_size(const char *type);

/* One that is not negative. */
int64_t vm_constant(const char *name);

/* Where the value of an -XX: option is kept, or NULL. */
const void *vm_flag(const char *name);

static inline bool vm_flag_is_on(const char *name)
{
    const bool *value = vm_flag(name);
    return value && *value;
}

/* One of jstat's counters. NULL if there is none, as under -XX:-UsePerfData. */
const int64_t *vm_counter(const char *name);

/* For a name that has changed between versions. */
static inline int64_t vm_either(int64_t first, int64_t second)
{
    return first != VM_MISSING ? first : second;
}

#endif
