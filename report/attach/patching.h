/* Puts hooks into a running process, and takes them out (format/hooks.h). Every step leaves the
 * process sound, so it does no harm to stop after any. */
#ifndef ATTACH_PATCHING_H
#define ATTACH_PATCHING_H

#include "format/hooks.h"
#include "report/attach/borrow.h"

/* Whether every allocator in it can be hooked. Only reads. */
bool check_allocators(const struct host *host, struct error *error);

/* Maps and fills the areas, and lists the hooks in the attachment, here and at `address` there. */
bool build_hooks(struct borrowing *borrowing, struct attachment *attachment, uint64_t address,
                 struct error *error);

/* All threads are stopped, here and below. */
bool install_hooks(struct threads *threads, const struct attachment *attachment,
                   struct error *error);
void remove_hooks(const struct host *host, const struct attachment *attachment);

/* This one only reads. */
bool has_hooks(const struct host *host, const struct attachment *attachment);

#endif
