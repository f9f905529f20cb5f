/* The way into the recording. A failure stops the recording. Needs the recorder's lock. */
#ifndef PRELOAD_JOURNAL_H
#define PRELOAD_JOURNAL_H

#include "format/layout.h"
#include "format/records.h"
#include "preload/base/lock.h"

/* Lays a new recording out, in memory. `identity` is its first records. */
bool journal_start(struct span identity);

/* Put one record's fields between these calls. One that is too long is dropped, and gives false. */
struct encoder journal_begin(enum record_kind kind);
bool journal_end(struct encoder *record);

/* One sample's record. `birth` is the change of a birth row to go with it, or 0. */
bool journal_row(uint64_t now, const struct row *row, uint32_t birth);

/* A whole fact or note. */
bool journal_pair(enum record_kind kind, const char *key, const char *value);

/* Puts the records so far into the file, and publishes them. Returns whether there are chores. */
bool journal_commit(uint64_t now);

/* Does the slow work, during which it lets go of `held`. Returns false if it did not get it back.
 */
bool journal_do_chores(uint32_t stack_count, struct lock *held);

/* These two need the archive's lock too. The first makes a small recording's file as short as it
 * can be, as the process ends. The second frees it all, once the recording has stopped. */
void journal_shrink(void);
void journal_release(void);

sealed_word journal_collections_asked(void);

#endif
