/* Recognizes an allocator in a file that has no symbols, by the text of its messages. */
#ifndef SYMBOLS_SIGNATURE_H
#define SYMBOLS_SIGNATURE_H

#include "report/profile/profile.h"
#include "report/symbols/elf_file.h"

/* "jemalloc", "tcmalloc", "mimalloc" or NULL. */
const char *allocator_by_signature(const struct elf_file *file);

/* Takes the program's name, and the allocator's. */
#define UNSEEN_ALLOCATOR "%s has %s linked in, and what that allocates is not seen"
const char *unseen_allocator_hint(const struct elf_file *file);

/* Warns of each executable that has one which its recording did not see. */
void warn_of_unseen_allocators(struct profile *profile);

#endif
