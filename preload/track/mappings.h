/* The mmap heap: every mapping of memory, not of a file on disk, that the host makes, exactly,
 * without sampling. Address space that is only reserved (PROT_NONE) counts from when it is made
 * accessible. Safe from any thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_MAPPINGS_H
#define PRELOAD_MAPPINGS_H

#include "preload/record/recorder.h"

/* Once in each process. */
void mappings_start(void);

/* Once the recording has stopped. */
void mappings_release(void);

/* Whatever was there before is freed. */
void mappings_add(uintptr_t start, uintptr_t end, bool accessible, bool is_shared);

/* The same, for one whose allocation is in the recording already. */
void mappings_add_recorded(uintptr_t start, const struct sample *sample);

/* Frees what is left of that one, but nothing that has been mapped in its place. */
void mappings_remove_own(uintptr_t start, uintptr_t end, const struct sample *sample);

/* A System V segment, which is detached by its address alone. */
void mappings_attach(uintptr_t start, uintptr_t end);
void mappings_detach(uintptr_t start);

/* Makes those that there are already candidates in chunks.h. */
void mappings_offer_chunks(void);

/* After MADV_FREE. */
void mappings_free_lazily(uintptr_t start, uintptr_t end);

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

#endif
