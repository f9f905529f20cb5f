#include "preload/record/journal.h"

#include "preload/base/compiler.h"
#include "preload/base/pages.h"
#include "preload/base/sys.h"
#include "preload/host/failure.h"
#include "preload/host/settings.h"
#include "preload/record/archive.h"
#include "preload/record/chain.h"
#include "preload/record/compaction.h"
#include "preload/record/space.h"
#include "preload/record/store.h"

enum {
    SMALLEST_JOURNAL = 6 * 1024,
    EXACT_JOURNAL = 4 * BLOCK_TARGET, /* with every block recorded, the file is opened less often */
    SPARE_SHARE = 8,                  /* of the journal, for samples that come while it is summed */
    BYTES_PER_STEP = 640,             /* of compaction: about 32 samples */
    RECORD_HEAD_SIZE = 2,
    TEXT_LIMIT = 1024,
    ENTRIES_SLACK = RECORD_LIMIT + ENTRY_CHECKSUM_SIZE,
    SMALL_FILE = 2 * SMALLEST_PAGE,
};

static struct journal {
    struct file_header header; /* its sealed words are not kept up to date */
    struct commit commit;
    uint32_t stored_length; /* the entries past it are not in the store yet */
    uint8_t *entries;       /* a private copy, with room past its end for the record being made */
    uint64_t now;
    uint32_t stack_count;
    uint32_t chores_length; /* there are chores once either is reached */
    uint64_t chores_us;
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
    memcpy(journal.header.magic, FORMAT_MAGIC, sizeof journal.header.magic);
    journal.header.checksum = header_checksum(&journal.header, identity.start);
    space_start(journal_end_offset());
    store_start(journal_end_offset());
    return store_write(0, &journal.header, sizeof journal.header) &&
           store_write(sizeof journal.header, identity.start, identity.size) &&
           store_write(tally_offset, &tally, sizeof tally) &&
           extend_to(journal.header.journal_offset);
}

static uint32_t nearly_full(void)
{
    return journal.header.journal_size - journal.header.journal_size / SPARE_SHARE;
}

static void schedule_chores(void)
{
    uint32_t step = archive_is_compacting() ? journal.commit.length + BYTES_PER_STEP : UINT32_MAX;
    journal.chores_length = LESSER(step, nearly_full());
    journal.chores_us = archive_due_us();
}

bool journal_start(struct span identity)
{
    uint32_t limit = settings.interval == 1 ? EXACT_JOURNAL : BLOCK_TARGET;
    uint32_t size = LESSER(GREATER(settings.max_size / 16, SMALLEST_JOURNAL), limit) & ~7U;
    journal = (struct journal){.commit = {.epoch = 1}, .entries = pages_get(size + ENTRIES_SLACK)};
    archive_start(size);
    if (!journal.entries)
        return stop_for_lack_of_memory();
    bool is_written = write_header(identity, size);
    schedule_chores();
    return is_written;
}

static inline void put_checksum(uint32_t offset, size_t record_size)
{
    uint8_t *entry = journal.entries + offset;
    uint32_t checksum = entry_checksum(journal.commit.epoch, offset, entry, record_size);
    memcpy(entry + record_size, &checksum, sizeof checksum);
}

static inline bool store_entries(void)
{
    uint32_t first = journal.stored_length;
    sealed_word commit = seal_commit(journal.commit);
    journal.stored_length = journal.commit.length;
    return store_commit(journal.header.journal_offset + first, journal.entries + first,
                        journal.commit.length - first, commit, journal.now);
}

/* Starts the next epoch with the entries that came while the others were summed. They are few, so
 * their new place does not reach their old one, where a reader finds them until the commit. */
static bool drop_archived(void)
{
    uint32_t archived;
    if (!archive_take_added(&archived))
        return true;
    uint32_t rest = journal.commit.length - archived;
    journal.commit = (struct commit){(journal.commit.epoch + 1) & EPOCH_MASK, rest};
    journal.stored_length = 0;
    memmove(journal.entries, journal.entries + archived, rest);
    struct decoder entries = decoder_of(journal.entries, rest);
    for (struct record record; get_record(&entries, &record); entries.at += ENTRY_CHECKSUM_SIZE)
        put_checksum((const uint8_t *)record.whole.start - journal.entries, record.whole.size);
    return store_entries();
}

static struct journal_part whole_journal(void)
{
    return (struct journal_part){journal.entries, journal.commit, journal.now, journal.stack_count};
}

/* Under the archive's lock. */
static bool turn_over(void)
{
    struct journal_part part = whole_journal();
    return extend_to(journal_end_offset()) && archive_add(&part) && drop_archived();
}

/* When samples come faster than the archive takes them. Moves the record that is being made. */
static COLD bool make_room(size_t record_size)
{
    if (!archive_enter())
        return false;
    const uint8_t *record = journal.entries + journal.commit.length;
    bool has_room = drop_archived() && !is_stopped();
    if (has_room &&
        journal.commit.length + record_size + ENTRY_CHECKSUM_SIZE > journal.header.journal_size)
        has_room = turn_over();
    archive_leave();
    memmove(journal.entries + journal.commit.length, record, record_size);
    schedule_chores();
    return has_room;
}

struct encoder journal_begin(enum record_kind kind)
{
    struct encoder record = encoder_of(journal.entries + journal.commit.length, RECORD_LIMIT);
    record_begin(&record, kind);
    return record;
}

static inline bool append(size_t record_size)
{
    size_t entry_size = record_size + ENTRY_CHECKSUM_SIZE;
    if (unlikely(journal.commit.length + entry_size > journal.header.journal_size) &&
        !make_room(record_size))
        return false;
    put_checksum(journal.commit.length, record_size);
    journal.commit.length += entry_size;
    return true;
}

bool journal_end(struct encoder *record)
{
    uint8_t *entry = journal.entries + journal.commit.length;
    record_end(record, entry + RECORD_HEAD_SIZE);
    return !record->failed && !is_stopped() && append(record->at - entry);
}

bool journal_row(uint64_t now, const struct row *row, uint32_t birth)
{
    _Static_assert(NUMBER_MAX_SIZE + ROW_MAX_SIZE + 3 * NUMBER_MAX_SIZE < 0x80, "a one-byte size");
    uint8_t *entry = journal.entries + journal.commit.length;
    uint8_t *end = encode_row(encode_number(entry + RECORD_HEAD_SIZE, now), row);
    if (unlikely(birth))
        end = encode_row(end, &(struct row){row->stack, birth, {.bytes = row->weight.bytes}});
    entry[0] = RECORD_ROWS;
    entry[1] = end - entry - RECORD_HEAD_SIZE;
    return append(end - entry);
}

bool journal_pair(enum record_kind kind, const char *key, const char *value)
{
    struct encoder record = journal_begin(kind);
    put_text(&record, span_of(key));
    put_text(&record, (struct span){value, strnlen(value, TEXT_LIMIT)});
    return journal_end(&record);
}

static COLD bool extend_for_entries(void)
{
    if (!archive_enter())
        return false;
    bool is_extended = extend_to(journal.header.journal_offset + journal.commit.length);
    archive_leave();
    return is_extended;
}

bool journal_commit(uint64_t now)
{
    uint32_t length = journal.commit.length;
    journal.now = now;
    if (length == journal.stored_length ||
        (unlikely(journal.header.journal_offset + length > store_size()) && !extend_for_entries()))
        return false;
    return store_entries() && unlikely(length >= journal.chores_length || now >= journal.chores_us);
}

NOINLINE bool journal_do_chores(uint32_t stack_count, struct lock *held)
{
    if (!archive_try_enter())
        return true;
    journal.stack_count = stack_count;
    bool is_due = drop_archived() && journal.commit.length >= nearly_full() &&
                  extend_to(journal_end_offset());
    struct journal_part part = whole_journal();
    bool lets_go = store_can_be_shared();
    if (lets_go)
        lock_release(held);
    if (is_due)
        archive_add(&part);
    else if (!is_stopped())
        archive_tend(part.now);
    archive_leave();
    if (lets_go && !lock_acquire(held))
        return false;
    if (!is_stopped() && drop_archived())
        schedule_chores();
    return true;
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
    struct blocks moved = {0};
    bool is_moved = drop_archived() && turn_over();
    if (!is_moved)
        return false;
    compaction_cancel();
    uint64_t first_free = (start + BLOCK_ALIGNMENT - 1) & ~(uint64_t)(BLOCK_ALIGNMENT - 1);
    space_give_back(first_free, start + size - first_free);
    for (size_t i = 0; is_moved && i < chain_blocks()->count; i++)
        is_moved = chain_move(i, &moved);
    pages_release(moved.items, moved.capacity * sizeof *moved.items);
    uint64_t offset = space_take_last(size);
    if (!is_moved || !move_journal(offset))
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
        archive_is_ready())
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
    pages_release(journal.entries, journal.header.journal_size + ENTRIES_SLACK);
    journal = (struct journal){0};
    archive_release();
    store_release();
}
