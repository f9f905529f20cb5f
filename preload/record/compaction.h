/* Keeps the recording small by replacing runs of blocks with merged ones, a block's worth of work
 * at a time, so that no allocation waits long. Needs the archive's lock. */
#ifndef PRELOAD_COMPACTION_H
#define PRELOAD_COMPACTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void compaction_start(size_t block_size);

/* After a block was added: sees whether there is now work to do. */
void compaction_plan(uint64_t now, uint32_t stack_count);

/* Does one step, if there is work in hand. */
void compaction_advance(uint64_t now);

bool compaction_is_busy(void);

/* Drops the work in hand. */
void compaction_cancel(void);

/* When a block found no room: works until some was freed. Returns false if none can be. */
bool compaction_make_room(uint64_t now);

#endif
