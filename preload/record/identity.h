/* The records at the head of a recording: what the program is, and where it runs. */
#ifndef PRELOAD_IDENTITY_H
#define PRELOAD_IDENTITY_H

#include "format/codec.h"

enum { IDENTITY_LIMIT = 16 * 1024 };

/* Once for each executed program, before it can overwrite its arguments. */
void identity_gather(const char *allocator);

/* For the children that are forked from now on. */
void identity_add_linked_allocator(const char *name);

/* For this process. Lasts until the next call. */
struct span identity_records(void);

/* Before the records are asked for: the value of FACT_EXTENTS. */
void identity_set_extents(const void *list);

#endif
