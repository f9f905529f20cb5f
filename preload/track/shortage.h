/* Records the requests for memory that fail, with the limit that each met. Safe from any thread.
 * These enter the profiler themselves, and keep errno. */
#ifndef PRELOAD_SHORTAGE_H
#define PRELOAD_SHORTAGE_H

#include "format/records.h"

/* After a call that failed with ENOMEM. */
void shortage_refused(enum heap heap, size_t size);

/* After an allocation that was due, and failed. */
void shortage_after_allocation(size_t size);

/* The fast paths never see a result, which is enough while only a huge request can fail, since that
 * is always due. Under a limit any can, so this puts a check behind them. For each reading. */
void shortage_watch_if_limited(void);

#endif
