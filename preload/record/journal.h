/* The way into the recording. Each record is in the file, checksummed and published, when the call
 * returns. A failure stops the recording. Takes no lock. */
#ifndef PRELOAD_JOURNAL_H
#define PRELOAD_JOURNAL_H

#include "format/layout.h"
#include "format/records.h"

/* Lays a new recording out, in memory. `identity` is its first records. */
bool journal_start(struct span identity);

/* Put one record's fields between these calls. One that is too long is dropped, and gives false. */
struct encoder journal_begin(enum record_kind kind);
bool journal_end(struct encoder *record);

/* Tells the journal the time, and how many stacks there are, for its housekeeping. */
void journal_tend(uint64_t now, uint32_t stack_count);

#endif
