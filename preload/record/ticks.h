/* Decides when a tick ends, and which ends are worth keeping. Takes no lock. */
#ifndef PRELOAD_TICKS_H
#define PRELOAD_TICKS_H

#include "format/records.h"

void ticks_start(void);

/* Whether the open tick is as wide as it should be. */
bool tick_is_due(uint64_t now);

/* Notes that a tick starts, and returns its start: `now`, or just after if that was taken. */
uint64_t tick_started(uint64_t now, enum tick_cause cause);

void ticks_count_allocation(enum heap heap, const struct weight *weight);

/* Before a free. Returns true if the heap is about to fall from a new high, so that the tick must
 * end here; the next one to start is then remembered as following the peak. */
bool ticks_count_free(enum heap heap, const struct weight *weight);

/* Whether the tick that starts then comes right after the highest point of some heap. */
bool tick_follows_peak(uint64_t start);

/* A join_policy that loses nothing: it drops only ends made for peaks that have been passed. */
bool joins_passed_peaks(uint64_t start, uint64_t next, enum tick_cause cause);

struct heap_totals {
    uint64_t live_bytes, live_objects, most_objects;
};

struct heap_totals ticks_totals(enum heap heap);

#endif
