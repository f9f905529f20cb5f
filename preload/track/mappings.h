/* The mmap heap: every anonymous mapping that the host makes, exactly, without sampling.
 * Address space that is only reserved (PROT_NONE) counts from when it is made accessible.
 * Safe from any thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_MAPPINGS_H
#define PRELOAD_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Once in each process. */
void mappings_start(void);

/* Once the recording has stopped. */
void mappings_release(void);

/* Whatever was there before is freed. */
void mappings_add(uintptr_t start, uintptr_t end, bool accessible);

/* Frees what is known of these addresses, and leaves the rest of a mapping that they cut. */
void mappings_remove(uintptr_t start, uintptr_t end);

void mappings_protect(uintptr_t start, uintptr_t end, bool accessible);

struct remapping {
    void *address;
    size_t old_size, new_size; /* whole pages */
    int flags;
    void *target;
};

/* Calls the real mremap, because no other thread may reuse the old place before it is forgotten. */
void *mappings_remap(struct remapping call);

/* Estimates how much of the heap is resident, less the allocator's own mappings.
 * `page_map` is an open /proc/self/pagemap. */
uint64_t mappings_resident(int page_map);

#endif
