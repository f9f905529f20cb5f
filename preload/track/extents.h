/* Which of the live bytes are resident. Each reading of the vital signs probes some of the extents
 * (format/extents.h), the new ones first, for about a millisecond however large the heap is.
 * Safe from any thread, between profiler_enter and profiler_leave. */
#ifndef PRELOAD_EXTENTS_H
#define PRELOAD_EXTENTS_H

#include "format/extents.h"
#include "preload/record/recorder.h"

/* Once in each process. */
void extents_start(bool inherited);

/* Once the recording has stopped. */
void extents_release(void);

void extents_before_fork(void);

/* `bytes` is what these addresses stand for. */
void extents_add(enum extent_kind kind, uintptr_t start, size_t size, uint64_t bytes,
                 const struct sample *sample);

/* Takes what was added. */
void extents_remove(enum extent_kind kind, uintptr_t start, size_t size);

/* MADV_FREE was called on so many bytes of a mapping. */
void extents_advise(uintptr_t start, size_t size, uint64_t advised);

bool extents_were_advised(void);

/* On an errand, and one thread at a time. Sets the vitals that follow from the result. */
void extents_survey(int page_map, bool is_last, struct vitals *vitals);

/* After that errand: records what has changed. */
void extents_record(void);

#endif
