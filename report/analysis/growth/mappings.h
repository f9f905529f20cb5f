/* Whose a mapping is. Allocators and collectors carve their heaps out of mappings, and those heaps
 * are judged by their own samples, so that nothing counts twice. */
#ifndef ANALYSIS_MAPPINGS_H
#define ANALYSIS_MAPPINGS_H

#include "report/analysis/growth/run.h"

enum ground {
    GROUND_HEAP, /* not a mapping at all */
    GROUND_PROGRAM,
    GROUND_ALLOCATOR,
    GROUND_COLLECTOR,
};

/* Returns, for each of the view's paths, whether it is of that ground. The caller frees it. */
bool *paths_on(const struct view *view, enum ground ground);

/* How much of a collector's heap can have become resident in a stretch: all that it had mapped by
 * the end, less what was in use at the start. `mappings` is a run of GROUND_COLLECTOR. */
double collector_room(const struct view *view, const struct run *mappings, struct stretch time);

/* The JVM's Metaspace, and what it keeps in malloc's heap for each class. */
bool is_class_metadata(const struct view *view, uint32_t path);

bool is_direct_buffer(const struct view *view, uint32_t path);

/* Objects, and the native memory that goes when they do: those two, and Node's buffers. */
bool is_freed_by_collector(const struct view *view, uint32_t path);

#endif
