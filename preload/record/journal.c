#include "preload/record/journal.h"

#include "preload/base/compiler.h"
#include "preload/base/pages.h"
#include "preload/host/failure.h"
#include "preload/host/settings.h"
#include "preload/record/compaction.h"
#include "preload/record/file.h"
#include "preload/record/merger.h"
#include "preload/record/space.h"
#include "preload/record/store.h"
#include "preload/record/ticks.h"

#include <errno.h>

enum { SMALLEST_JOURNAL = 6 * 1024, FEWEST_BYTES_PER_ROW = 11, RECORD_HEAD_SIZE = 2 };

static struct journal {
    uint32_t offset, size;
    struct commit commit;
    uint8_t *entries; /* a private copy, with room past `size` for the record being made */
    struct merger *merger;
    struct blocks written;
    uint64_t now;
    uint32_t stack_count;
} journal;

static bool publish(void)
{
    return store_publish(offsetof(struct file_header, commit), seal_commit(journal.commit));
}

static bool write_header(struct span identity)
{
    uint64_t size = journal.offset + journal.size;
    struct file_header header = {
        .magic = FORMAT_MAGIC,
        .major = FORMAT_MAJOR,
        .minor = FORMAT_MINOR,
        .identity_size = identity.size,
        .journal_offset = journal.offset,
        .journal_size = journal.size,
        .commit = seal_commit(journal.commit),
        .first_block = seal_link((struct block_link){0}),
        .file_size = seal(size),
        .ending = seal_ending((struct ending){ENDING_NONE, 0, 0}),
    };
    header.checksum = header_checksum(&header, identity.start);
    space_start(size);
    return store_start(size) && store_write(0, &header, sizeof header) &&
           store_write(sizeof header, identity.start, identity.size);
}

bool journal_start(struct span identity)
{
    uint32_t size = LESSER(GREATER(settings.max_size / 16, SMALLEST_JOURNAL), JOURNAL_LIMIT) & ~7U;
    size_t most_rows = size / FEWEST_BYTES_PER_ROW;
    journal = (struct journal){
        .offset = (sizeof(struct file_header) + identity.size + 7) & ~7U,
        .size = size,
        .commit = {.epoch = 1},
        .entries = pages_get(size + RECORD_LIMIT + ENTRY_CHECKSUM_SIZE),
        /* Summing never lengthens a journal by much, so it always makes one block. */
        .merger = merger_new(most_rows, most_rows, size + RECORD_LIMIT / 2, joins_passed_peaks),
    };
    if (!journal.entries || !journal.merger)
        return stop_for_lack_of_memory();
    compaction_start(size);
    return chain_start() && write_header(identity);
}

static bool append_block(void)
{
    struct block block = journal.merger->block;
    block.epoch = journal.commit.epoch;
    enum write_result result;
    do
        result = chain_write(&journal.written, block, merger_output(journal.merger));
    while (result == BLOCK_NO_ROOM && compaction_make_room(journal.now));
    if (result != BLOCK_WRITTEN)
        return stop_recording("HEAPPROF_MAX_SIZE leaves no room in ", file_path(), EFBIG);
    size_t end = chain_blocks()->count;
    return chain_replace(end, end, &journal.written);
}

/* Once the block is linked in, readers ignore this epoch's journal, so it can be reused. */
static NOINLINE bool turn_over(void)
{
    struct decoder entries = decoder_of(journal.entries, journal.commit.length);
    merger_begin_block(journal.merger);
    if (merger_take(journal.merger, &entries, ENTRY_CHECKSUM_SIZE) != MERGE_DONE ||
        merger_finish(journal.merger) != MERGE_DONE)
        return stop_for_lack_of_memory();
    if (!append_block())
        return false;
    journal.commit = (struct commit){(journal.commit.epoch + 1) & EPOCH_MASK, 0};
    compaction_plan(journal.now, journal.stack_count);
    return publish();
}

struct encoder journal_begin(enum record_kind kind)
{
    struct encoder record = encoder_of(journal.entries + journal.commit.length, RECORD_LIMIT);
    record_begin(&record, kind);
    return record;
}

bool journal_end(struct encoder *record)
{
    uint8_t *entry = journal.entries + journal.commit.length;
    record_end(record, entry + RECORD_HEAD_SIZE);
    if (unlikely(record->failed || is_stopped()))
        return false;
    size_t record_size = record->at - entry, entry_size = record_size + ENTRY_CHECKSUM_SIZE;
    if (unlikely(journal.commit.length + entry_size > journal.size)) {
        if (!turn_over())
            return false;
        entry = memmove(journal.entries, entry, record_size);
    }

    uint32_t offset = journal.commit.length;
    uint32_t checksum = entry_checksum(journal.commit.epoch, offset, entry, record_size);
    memcpy(entry + record_size, &checksum, sizeof checksum);
    if (!store_write(journal.offset + offset, entry, entry_size))
        return false;
    journal.commit.length += entry_size;
    return publish();
}

void journal_tend(uint64_t now, uint32_t stack_count)
{
    journal.now = now;
    journal.stack_count = stack_count;
    compaction_advance(now);
}
