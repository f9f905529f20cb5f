/* The slow side of recording: summing journals into blocks, and merging blocks.
 *
 * Its lock guards the chain, the space, compaction and the file. It is taken after the recorder's,
 * which can then be let go, so that other threads append to the journal while zlib and the disk
 * are at work. */
#ifndef PRELOAD_ARCHIVE_H
#define PRELOAD_ARCHIVE_H

#include "format/layout.h"

void archive_start(uint32_t journal_size);

/* These return false, without the lock, if its holder is stuck; or if it has one at all. */
bool archive_enter(void);
bool archive_try_enter(void);
void archive_leave(void);

/* The journal as it was at one moment. */
struct journal_part {
    const uint8_t *entries;
    struct commit commit;
    uint64_t now;
    uint32_t stack_count;
};

/* Whether there is the memory to add a journal. */
bool archive_is_ready(void);

/* Sums the entries into blocks, and links them in. A failure stops the recording. */
bool archive_add(const struct journal_part *part);

/* Does one step of compaction, or gives back memory that has lain idle. */
void archive_tend(uint64_t now);

/* Frees it all, with the chain. */
void archive_release(void);

/* The rest need no lock. */

/* True, once, after each archive_add: the length of the journal that the blocks now hold. */
bool archive_take_added(uint32_t *length);

/* Whether compaction has work in hand. */
bool archive_is_compacting(void);

/* When archive_tend is next due, if samples are few. */
uint64_t archive_due_us(void);

#endif
