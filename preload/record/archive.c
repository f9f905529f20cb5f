#include "preload/record/archive.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/host/failure.h"
#include "preload/record/compaction.h"
#include "preload/record/file.h"
#include "preload/record/merger.h"
#include "preload/record/store.h"
#include "preload/record/ticks.h"

#include <errno.h>

enum {
    FEWEST_BYTES_PER_ROW = 11,
    START_UP_JOURNALS = 4, /* that the short intervals of a start fill */
    REST_AFTER_US = 1000 * 1000,
    STEP_GAP_US = 20 * 1000,
};

static struct archive {
    struct lock lock;
    uint32_t journal_size;
    struct merger *merger; /* NULL while it rests */
    struct blocks written;
    const struct journal_part *part; /* being added */
    uint64_t rest_at;

    /* Read without the lock. */
    uint32_t added; /* a length plus one, or 0 */
    bool is_compacting;
    uint64_t due_us;
} archive;

static uint32_t block_size(void)
{
    return LESSER(archive.journal_size, BLOCK_TARGET);
}

void archive_start(uint32_t journal_size)
{
    archive =
        (struct archive){.journal_size = journal_size, .rest_at = UINT64_MAX, .due_us = UINT64_MAX};
    compaction_start(block_size());
    chain_start();
}

bool archive_enter(void)
{
    return lock_acquire(&archive.lock);
}

bool archive_try_enter(void)
{
    return lock_try(&archive.lock);
}

void archive_leave(void)
{
    lock_release(&archive.lock);
}

bool archive_is_ready(void)
{
    /* Summing never lengthens a journal by much, so one of the usual size makes one block. */
    if (!archive.merger)
        archive.merger = merger_new(archive.journal_size / FEWEST_BYTES_PER_ROW, 0,
                                    block_size() + RECORD_LIMIT / 2, joins_passed_peaks);
    return archive.merger;
}

static bool write_block(void)
{
    struct block block = archive.merger->block;
    block.journal = archive.part->commit;
    enum write_result result;
    do
        result = chain_write(&archive.written, block, merger_output(archive.merger));
    while (result == BLOCK_NO_ROOM && compaction_make_room(archive.part->now));
    return result == BLOCK_WRITTEN ||
           stop_recording(store_is_saved() ? "HEAPPROF_MAX_SIZE leaves no room in " : NULL,
                          file_path(), EFBIG);
}

static bool add_part(void)
{
    struct decoder entries = decoder_of(archive.part->entries, archive.part->commit.length);
    for (enum merge_result result = MERGE_BLOCK_FULL; result != MERGE_DONE;) {
        merger_begin_block(archive.merger);
        result = merger_take(archive.merger, &entries, ENTRY_CHECKSUM_SIZE);
        if (result == MERGE_DONE)
            result = merger_finish(archive.merger);
        if (result == MERGE_NO_MEMORY)
            return stop_for_lack_of_memory();
        if (!write_block())
            return false;
    }
    size_t end = chain_blocks()->count;
    return chain_replace(end, end, &archive.written);
}

/* A small program may lock all its memory, and seldom needs the means to write a block. */
static void rest_if_small(uint64_t now)
{
    archive.rest_at = now + REST_AFTER_US;
    if (pages_have_reserve() || compaction_is_busy())
        return;
    merger_release(archive.merger);
    archive.merger = NULL;
    archive.rest_at = UINT64_MAX;
    chain_rest();
}

static void look_ahead(uint64_t now)
{
    if (now >= archive.rest_at)
        rest_if_small(now);
    STORE_RELAXED(archive.is_compacting, compaction_is_busy());
    STORE_RELAXED(archive.due_us, compaction_is_busy() ? now + STEP_GAP_US : archive.rest_at);
}

bool archive_add(const struct journal_part *part)
{
    archive.part = part;
    if (!(archive_is_ready() || stop_for_lack_of_memory()) || !store_batch(add_part))
        return false;
    __atomic_store_n(&archive.added, part->commit.length + 1, __ATOMIC_RELEASE);
    archive.rest_at = part->now + (part->commit.epoch >= START_UP_JOURNALS ? REST_AFTER_US : 0);
    compaction_plan(part->now, part->stack_count);
    look_ahead(part->now);
    return true;
}

void archive_tend(uint64_t now)
{
    compaction_advance(now);
    look_ahead(now);
}

void archive_release(void)
{
    compaction_cancel();
    if (archive.merger)
        merger_release(archive.merger);
    pages_release(archive.written.items, archive.written.capacity * sizeof *archive.written.items);
    archive.merger = NULL;
    archive.written = (struct blocks){0};
    chain_release();
}

bool archive_take_added(uint32_t *length)
{
    uint32_t added = __atomic_exchange_n(&archive.added, 0, __ATOMIC_ACQUIRE);
    *length = added - 1;
    return added;
}

bool archive_is_compacting(void)
{
    return LOAD_RELAXED(archive.is_compacting);
}

uint64_t archive_due_us(void)
{
    return LOAD_RELAXED(archive.due_us);
}
