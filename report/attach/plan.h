/* Plans the hooks for an allocator that is linked into an executable, for the library to put in as
 * the program starts. See format/hooks.h. */
#ifndef ATTACH_PLAN_H
#define ATTACH_PLAN_H

#include "report/base/error.h"
#include "report/symbols/elf_file.h"

/* The value for PLAN_VARIABLE, which the caller frees; or NULL, with the reason. */
char *plan_for(const struct elf_file *file, struct error *error);

#endif
