/* The way into the recording. A failure stops the recording. Takes no lock. */
#ifndef PRELOAD_JOURNAL_H
#define PRELOAD_JOURNAL_H
#include "format/layout.h"
#include "format/records.h"

/* Lays a new recording out, in memory. `identity` is its first records. */
bool journal_start(struct span identity);

/* Put one record's fields between these calls. One that is too long is dropped, and gives false. */
struct encoder journal_begin(enum record_kind kind);
bool journal_end(struct encoder *record);

/* A whole fact or note. */
void journal_pair(enum record_kind kind, const char *key, const char *value);

/* Puts the records so far into the file, checksummed and published, and does some housekeeping, for
 * which it needs the time and the number of stacks. */
void journal_commit(uint64_t now, uint32_t stack_count);

/* As the process ends: makes a small recording's file as short as it can be. */
void journal_shrink(void);

/* Once the recording has stopped: frees it all, with the chain and the store. */
void journal_release(void);

sealed_word journal_collections_asked(void);

#endif
