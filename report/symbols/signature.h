/* Recognizes, in a file that may have no symbols, an allocator by the text of its messages, and a
 * runtime by its exports. */
#ifndef SYMBOLS_SIGNATURE_H
#define SYMBOLS_SIGNATURE_H

#include "report/profile/unseen.h"
#include "report/symbols/elf_file.h"

/* "jemalloc", "tcmalloc", "mimalloc" or NULL. */
const char *allocator_by_signature(const struct elf_file *file);

/* Takes the program's name, and the allocator's. */
#define UNSEEN_ALLOCATOR "%s has %s linked in, and what that allocates is not seen"
const char *unseen_allocator_hint(const struct elf_file *file);

/* Warns of each executable that has one which its recording did not see. */
void warn_of_unseen_allocators(struct profile *profile);

/* Returns NULL if it has none, or is closed. */
const struct unseen *unseen_in_file(const struct elf_file *file);

bool has_python(const struct elf_file *file);

#endif
