#include "preload/record/journal.h"

#include "preload/base/compiler.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/settings.h"
#include "preload/record/compaction.h"
#include "preload/record/file.h"
#include "preload/record/merger.h"
#include "preload/record/space.h"
#include "preload/record/store.h"
#include "preload/record/ticks.h"

enum {
    SMALLEST_JOURNAL = 6 * 1024,
    FEWEST_BYTES_PER_ROW = 11,
    RECORD_HEAD_SIZE = 2,
    TEXT_LIMIT = 1024,
    ENTRIES_SLACK = RECORD_LIMIT + ENTRY_CHECKSUM_SIZE + sizeof(sealed_word),
    SMALL_FILE = 2 * SMALLEST_PAGE,
    START_UP_JOURNALS = 4, /* that the short intervals of a start fill */
    REST_AFTER_US = 1000 * 1000,
};

static struct journal {
    struct file_header header; /* its sealed words are not kept up to date */
    struct commit commit;
    uint32_t stored_length; /* the entries past it are not in the store yet */
    uint8_t *entries;       /* a private copy, with room past its end for the record being made */
    struct merger *merger;  /* NULL while it rests */
    struct blocks written;
    uint64_t now, rest_at;
    uint32_t stack_count;
} journal;

static uint64_t journal_end_offset(void)
{
    return journal.header.journal_offset + journal.header.journal_size;
}

/* The file holds only as much of the journal as is needed: a page or two, and then all. */
static bool extend_to(uint64_t offset)
{
    uint64_t pages = (offset + SMALLEST_PAGE - 1) & ~(uint64_t)(SMALLEST_PAGE - 1);
    return store_extend(pages <= SMALL_FILE ? LESSER(pages, journal_end_offset())
                                            : journal_end_offset());
}

static bool write_header(struct span identity, uint32_t journal_size)
{
    struct family_tally tally = {0};
    for (size_t i = 0; i < COUNT_OF(tally.left_out); i++)
        tally.left_out[i].processes = tally.left_out[i].kibibytes = seal(0);
    uint32_t tally_offset = (sizeof(struct file_header) + identity.size + 7) & ~7U;
    journal.header = (struct file_header){
        .magic = FORMAT_MAGIC,
        .major = FORMAT_MAJOR,
        .minor = FORMAT_MINOR,
        .identity_size = identity.size,
        .tally_offset = tally_offset,
        .journal_offset = tally_offset + sizeof tally,
        .journal_size = journal_size,
        .commit = seal_commit(journal.commit),
        .first_block = seal_link((struct block_link){0}),
        .ending = seal_ending((struct ending){ENDING_NONE, 0, 0}),
    };
    journal.header.checksum = header_checksum(&journal.header, identity.start);
    space_start(journal_end_offset());
    store_start(journal_end_offset());
    return store_write(0, &journal.header, sizeof journal.header) &&
           store_write(sizeof journal.header, identity.start, identity.size) &&
           store_write(tally_offset, &tally, sizeof tally) &&
           extend_to(journal.header.journal_offset);
}

bool journal_start(struct span identity)
{
    uint32_t size = LESSER(GREATER(settings.max_size / 16, SMALLEST_JOURNAL), JOURNAL_LIMIT) & ~7U;
    journal = (struct journal){
        .commit = {.epoch = 1}, .rest_at = UINT64_MAX, .entries = pages_get(size + ENTRIES_SLACK)};
    compaction_start(size);
    chain_start();
    return journal.entries ? write_header(identity, size) : stop_for_lack_of_memory();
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
        return stop_recording(store_is_saved() ? "HEAPPROF_MAX_SIZE leaves no room in " : NULL,
                              file_path(), EFBIG);
    size_t end = chain_blocks()->count;
    return chain_replace(end, end, &journal.written);
}

static bool has_merger(void)
{
    /* Summing never lengthens a journal by much, so it always makes one block. */
    uint32_t size = journal.header.journal_size;
    if (!journal.merger)
        journal.merger =
            merger_new(size / FEWEST_BYTES_PER_ROW, 0, size + RECORD_LIMIT / 2, joins_passed_peaks);
    return journal.merger;
}

/* Once the block is linked in, readers ignore this epoch's journal, so it can be reused. */
static bool turn_over(void)
{
    if (!has_merger())
        return stop_for_lack_of_memory();
    struct decoder entries = decoder_of(journal.entries, journal.commit.length);
    merger_begin_block(journal.merger);
    if (merger_take(journal.merger, &entries, ENTRY_CHECKSUM_SIZE) != MERGE_DONE ||
        merger_finish(journal.merger) != MERGE_DONE)
        return stop_for_lack_of_memory();
    if (!extend_to(journal_end_offset()) || !append_block())
        return false;
    journal.commit = (struct commit){(journal.commit.epoch + 1) & EPOCH_MASK, 0};
    journal.stored_length = 0;
    journal.rest_at = journal.now + (journal.commit.epoch > START_UP_JOURNALS ? REST_AFTER_US : 0);
    compaction_plan(journal.now, journal.stack_count);
    return store_publish(offsetof(struct file_header, commit), seal_commit(journal.commit));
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
    if (unlikely(journal.commit.length + entry_size > journal.header.journal_size)) {
        if (!store_batch(turn_over))
            return false;
        entry = memmove(journal.entries, entry, record_size);
    }
    uint32_t checksum =
        entry_checksum(journal.commit.epoch, journal.commit.length, entry, record_size);
    memcpy(entry + record_size, &checksum, sizeof checksum);
    journal.commit.length += entry_size;
    return true;
}

void journal_pair(enum record_kind kind, const char *key, const char *value)
{
    struct encoder record = journal_begin(kind);
    put_text(&record, span_of(key));
    put_text(&record, (struct span){value, strnlen(value, TEXT_LIMIT)});
    journal_end(&record);
}

/* A small program may lock all its memory, and seldom needs the means to write a block. */
static COLD void rest_if_small(void)
{
    journal.rest_at = journal.now + REST_AFTER_US;
    if (pages_have_reserve() || compaction_is_busy())
        return;
    merger_release(journal.merger);
    journal.merger = NULL;
    journal.rest_at = UINT64_MAX;
    chain_rest();
}

void journal_commit(uint64_t now, uint32_t stack_count)
{
    journal.now = now;
    journal.stack_count = stack_count;
    uint32_t first = journal.stored_length, size = journal.commit.length - first;
    uint64_t offset = journal.header.journal_offset + first;
    if (size == 0 || (unlikely(offset + size > store_size()) && !extend_to(offset + size)))
        return;
    sealed_word commit = seal_commit(journal.commit);
    memcpy(journal.entries + journal.commit.length, &commit, sizeof commit);
    journal.stored_length = journal.commit.length;
    if (store_commit(offset, journal.entries + first, size, now))
        compaction_advance(now);
    if (unlikely(now >= journal.rest_at))
        rest_if_small();
}

static bool move_journal(uint64_t offset)
{
    const size_t first = offsetof(struct file_header, journal_offset);
    struct file_header *header = &journal.header;
    char *identity = pages_get(header->identity_size);
    bool is_read = identity && store_read(sizeof *header, identity, header->identity_size);
    if (is_read) {
        header->journal_offset = offset;
        header->checksum = header_checksum(header, identity);
    }
    pages_release(identity, header->identity_size);
    return (is_read || stop_for_lack_of_memory()) &&
           store_write(first, &header->journal_offset,
                       offsetof(struct file_header, commit) - first);
}

/* The blocks move into the emptied journal's place, and the journal behind them, where it takes no
 * room until it is used again. A kill between any two steps leaves a whole recording. */
static bool put_journal_last(void)
{
    uint64_t start = journal.header.journal_offset, size = journal.header.journal_size;
    if (!turn_over())
        return false;
    compaction_cancel();
    uint64_t first_free = (start + BLOCK_ALIGNMENT - 1) & ~(uint64_t)(BLOCK_ALIGNMENT - 1);
    space_give_back(first_free, start + size - first_free);
    for (size_t i = 0; i < chain_blocks()->count; i++) {
        if (!chain_move(i, &journal.written))
            return false;
    }
    uint64_t offset = space_take_last(size);
    if (!move_journal(offset))
        return false;
    store_trim(offset, journal_end_offset());
    return true;
}

void journal_shrink(void)
{
    uint64_t size = journal.header.journal_size;
    bool is_mostly_journal =
        space_used() < journal_end_offset() + size / 2 &&
        journal.header.journal_offset == journal.header.tally_offset + sizeof(struct family_tally);
    /* The recording is whole already: with no memory to shrink it, it stays as it is. */
    if (store_size() > SMALL_FILE && is_mostly_journal && 4 * size <= store_capacity() &&
        has_merger())
        store_batch(put_journal_last);
    else
        store_trim(store_size(), journal_end_offset());
}

sealed_word journal_collections_asked(void)
{
    return store_peek(journal.header.tally_offset +
                      offsetof(struct family_tally, collections_asked));
}

void journal_release(void)
{
    compaction_cancel();
    if (journal.merger)
        merger_release(journal.merger);
    pages_release(journal.entries, journal.header.journal_size + ENTRIES_SLACK);
    pages_release(journal.written.items, journal.written.capacity * sizeof *journal.written.items);
    journal = (struct journal){.rest_at = UINT64_MAX};
    chain_release();
    store_release();
}
