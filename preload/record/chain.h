/* The recording's compressed blocks, in order. Needs the archive's lock.
 * A block is first written, where no reader sees it, and then linked in by one store. */
#ifndef PRELOAD_CHAIN_H
#define PRELOAD_CHAIN_H

#include "format/codec.h"
#include "format/layout.h"

/* A block holds at most its target's worth of records, and one more. */
enum {
    BLOCK_TARGET = 32 * 1024,
    RECORD_LIMIT = 4608,
    BLOCK_LIMIT = BLOCK_TARGET + 2 * RECORD_LIMIT
};

struct block {
    uint64_t offset;
    uint64_t tick_start; /* of the tick that its first records belong to */
    uint32_t size;       /* in the file */
    uint32_t serial;
    struct commit journal; /* how much of the last journal is summed in it or its siblings */
    bool starts_a_tick;
    bool was_merged;
};

struct blocks {
    struct block *items;
    size_t count, capacity;
};

void chain_start(void);
void chain_release(void);

/* Frees its working memory until it is next needed. */
void chain_rest(void);

const struct blocks *chain_blocks(void);

enum write_result { BLOCK_WRITTEN, BLOCK_NO_ROOM, BLOCK_FAILED };

/* Writes a block that will follow the others in `run`, and adds it there. `block` gives all but its
 * place, size and serial. BLOCK_FAILED has stopped the recording. */
enum write_result chain_write(struct blocks *run, struct block block, struct span records);

/* Puts a run, which is not empty, in place of the blocks from `first` up to `end`, and empties it.
 */
bool chain_replace(size_t first, size_t end, struct blocks *run);

/* Moves a block to the lowest free place. `run` is an empty one to work with. */
bool chain_move(size_t index, struct blocks *run);

/* Gives up a run that was never linked in. */
void chain_discard(struct blocks *run);

/* The records of a block. They last until the next call. */
bool chain_read(size_t index, struct decoder *records);

#endif
