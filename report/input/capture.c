#include "report/input/capture.h"

#include "format/outside.h"
#include "format/records.h"
#include "report/base/units.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_ATTEMPTS = 200, EAGER_ATTEMPTS = 20, PAUSE_US = 2000 };

static const uint64_t RAW_TOTAL_LIMIT = 2ULL << 30;

/* One try at reading the whole file. */
struct attempt {
    const struct source *source;
    struct capture *capture;
    struct error *error;
    struct file_header header;
    struct commit commit;
    uint8_t *journal;
    size_t journal_size;  /* as much of it as the file holds */
    struct commit summed; /* how far the whole blocks reach in the journals */
    size_t block_count;
    uint64_t stored_total, raw_total;
    bool chain_is_cut;
    bool hopeless; /* trying again would not help */
};

bool recording_damaged(const char *path, const char *what, struct error *error)
{
    return fail_with_hint(error, "Its figures cannot be trusted. If it is a copy, copy it again.",
                          "%s: the recording is damaged: %s", path, what);
}

static bool damaged(struct attempt *attempt, const char *what)
{
    return recording_damaged(attempt->source->path, what, attempt->error);
}

bool writer_is_alive(int file)
{
    if (file < 0)
        return false;
    if (flock(file, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(file, LOCK_UN);
    return false;
}

/* Returns how many of the bytes there were. */
static size_t read_at(const struct source *source, void *buffer, size_t size, uint64_t offset)
{
    if (source->file < 0) {
        size = offset < source->size ? MIN(size, source->size - offset) : 0;
        if (size > 0)
            memcpy(buffer, (const char *)source->bytes + offset, size);
        return size;
    }
    size_t done = 0;
    for (ssize_t part = 1; done < size && part > 0; done += MAX(part, 0))
        part = TEMP_FAILURE_RETRY(
            pread(source->file, (char *)buffer + done, size - done, (off_t)(offset + done)));
    return done;
}

static uint64_t size_of(const struct source *source)
{
    struct stat status;
    return source->file >= 0 && fstat(source->file, &status) == 0 ? (uint64_t)status.st_size
                                                                  : source->size;
}

static bool is_cut(const struct capture *capture)
{
    return capture->size < capture->whole_size;
}

/* How many journals `later` is ahead of `earlier`; negative if it is behind. */
static int32_t epochs_between(uint32_t earlier, uint32_t later)
{
    int32_t ahead = (int32_t)((later - earlier) & EPOCH_MASK);
    return ahead > EPOCH_MASK / 2 ? ahead - EPOCH_MASK - 1 : ahead;
}

static bool cut_too_early(struct attempt *attempt)
{
    return fail(attempt->error,
                "%s: the recording is cut short inside its header, and holds nothing",
                attempt->source->path);
}

static bool check_version(struct attempt *attempt)
{
    const struct file_header *header = &attempt->header;
    if (memcmp(header->magic, FORMAT_MAGIC, sizeof header->magic) != 0)
        return fail(attempt->error, "%s: not a heapprof recording", attempt->source->path);
    if (header->major > FORMAT_MAJOR) {
        attempt->hopeless = true;
        return fail_with_hint(attempt->error, "Read it with a newer heapprof.",
                              "%s: the recording has format version %u.%u, newer than the version "
                              "%u that heapprof " HEAPPROF_VERSION " reads",
                              attempt->source->path, header->major, header->minor, FORMAT_MAJOR);
    }
    return true;
}

static bool read_identity(struct attempt *attempt)
{
    struct file_header *header = &attempt->header;
    if (read_at(attempt->source, header, sizeof *header, 0) < sizeof *header)
        return cut_too_early(attempt);
    if (!check_version(attempt))
        return false;
    attempt->capture->minor = header->minor;
    if (header->identity_size > BLOCK_RAW_LIMIT || header->journal_size > BLOCK_RAW_LIMIT ||
        header->journal_offset < sizeof *header + header->identity_size)
        return damaged(attempt, "its header is malformed");

    struct piece identity = {.bytes = xcalloc(header->identity_size, 1),
                             .size = header->identity_size,
                             .checksum = header->checksum};
    array_push(&attempt->capture->pieces, identity);
    if (read_at(attempt->source, identity.bytes, identity.size, sizeof *header) < identity.size)
        return cut_too_early(attempt);
    return header_checksum(header, identity.bytes) == header->checksum ||
           damaged(attempt, "its header fails its checksum");
}

/* One that was cut off counts nothing, and the cut is reported. */
static bool read_tally(struct attempt *attempt)
{
    struct family_tally tally;
    uint32_t offset = attempt->header.tally_offset;
    if (offset == 0 || read_at(attempt->source, &tally, sizeof tally, offset) < sizeof tally)
        return true;
    attempt->capture->oom_kills = tally.oom_kills;
    for (enum left_out why = 0; why < LEFT_OUT_REASONS; why++) {
        struct left_out_count *count = &attempt->capture->left_out[why];
        if (!unseal(tally.left_out[why].processes, &count->processes) ||
            !unseal(tally.left_out[why].kibibytes, &count->bytes))
            return damaged(attempt, "its count of processes fails its checksum");
        count->bytes *= 1024;
    }
    return true;
}

/* The writer refills the journal as soon as it has summed it, so the words that describe it are
 * read right before it, and once more after it. */
static bool read_journal(struct attempt *attempt)
{
    struct file_header *header = &attempt->header, after = {0};
    struct capture *capture = attempt->capture;
    size_t words = offsetof(struct file_header, commit);
    attempt->journal = xreallocarray(NULL, header->journal_size, 1);
    read_at(attempt->source, (char *)header + words, sizeof *header - words, words);
    attempt->journal_size =
        read_at(attempt->source, attempt->journal, header->journal_size, header->journal_offset);
    read_at(attempt->source, &after, sizeof after, 0);
    capture->size = size_of(attempt->source);

    struct commit later;
    if (!unseal_commit(header->commit, &attempt->commit) || !unseal_commit(after.commit, &later) ||
        !unseal(header->file_size, &capture->whole_size) ||
        !unseal_ending(header->ending, &capture->ending) ||
        attempt->commit.length > header->journal_size)
        return damaged(attempt, "its header fails its checksum");
    return later.epoch == attempt->commit.epoch || damaged(attempt, "its journal keeps changing");
}

static bool ran_off_the_end(struct attempt *attempt)
{
    attempt->chain_is_cut = true;
    return is_cut(attempt->capture) || damaged(attempt, "a block lies past the end of the file");
}

static bool check_block_header(struct attempt *attempt, const struct block_header *block,
                               struct block_link link)
{
    if ((block->serial & SERIAL_MASK) != link.serial || block->raw_size > BLOCK_RAW_LIMIT ||
        block->stored_size > 2 * BLOCK_RAW_LIMIT)
        return damaged(attempt, "a block's header is malformed");
    attempt->stored_total += sizeof *block + block->stored_size;
    attempt->raw_total += block->raw_size;
    /* Only a chain that runs in a circle can be longer than the file. */
    if (attempt->stored_total > attempt->capture->size + 2 * BLOCK_RAW_LIMIT ||
        (attempt->block_count > 0 && epochs_between(attempt->summed.epoch, block->epoch) < 0))
        return damaged(attempt, "its blocks are out of order");
    attempt->hopeless = attempt->raw_total > RAW_TOTAL_LIMIT;
    return !attempt->hopeless ||
           fail(attempt->error, "%s: the recording inflates to more than the limit of %s",
                attempt->source->path, format_bytes(RAW_TOTAL_LIMIT).text);
}

static bool read_block(struct attempt *attempt, struct block_link link, sealed_word *next)
{
    struct block_header block;
    if (read_at(attempt->source, &block, sizeof block, link.offset) < sizeof block)
        return ran_off_the_end(attempt);
    if (!check_block_header(attempt, &block, link))
        return false;

    struct piece piece = {.bytes = xreallocarray(NULL, block.stored_size, 1),
                          .raw_size = block.raw_size,
                          .checksum = block.checksum};
    piece.size =
        read_at(attempt->source, piece.bytes, block.stored_size, link.offset + sizeof block);
    piece.cut = piece.size < block.stored_size;
    bool intact = piece.cut || block_checksum(&block, piece.bytes) == block.checksum;
    if (block.raw_size == 0)
        piece.size = 0;
    array_push(&attempt->capture->pieces, piece);
    if (piece.cut)
        return ran_off_the_end(attempt);
    attempt->summed = (struct commit){block.epoch, block.journal_length};
    attempt->block_count++;
    *next = block.next;
    return intact || damaged(attempt, "a block fails its checksum");
}

static bool read_chain(struct attempt *attempt)
{
    for (sealed_word word = attempt->header.first_block; !attempt->chain_is_cut;) {
        struct block_link link;
        if (!unseal_link(word, &link))
            return damaged(attempt, "a link between blocks fails its checksum");
        if (link.offset == 0)
            break;
        if (!read_block(attempt, link, &word))
            return false;
    }
    return true;
}

/* Copies the records of the intact entries from `offset` up to the journal's `length`. Returns how
 * far those entries reach. */
static size_t copy_entries(const struct attempt *attempt, uint32_t epoch, size_t offset,
                           size_t length, struct piece *records)
{
    struct decoder in = decoder_of(attempt->journal, MIN(length, attempt->journal_size));
    in.at += MIN(offset, attempt->journal_size);
    *records = (struct piece){.bytes = xreallocarray(NULL, length, 1)};
    for (struct record record; get_record(&in, &record) && in.end - in.at >= ENTRY_CHECKSUM_SIZE;) {
        uint32_t checksum;
        memcpy(&checksum, in.at, sizeof checksum);
        if (checksum != entry_checksum(epoch, offset, record.whole.start, record.whole.size))
            break;
        memcpy(records->bytes + records->size, record.whole.start, record.whole.size);
        records->size += record.whole.size;
        in.at += ENTRY_CHECKSUM_SIZE;
        offset = in.at - attempt->journal;
    }
    return offset;
}

/* A short run's only block is a sum of its first journal, which may still be there to read. */
static void salvage_first_journal(struct attempt *attempt)
{
    struct capture *capture = attempt->capture;
    struct piece records;
    if (copy_entries(attempt, 1, 0, attempt->journal_size, &records) == 0) {
        free(records.bytes);
        return;
    }
    if (array_last(&capture->pieces)->cut)
        free(capture->pieces.items[--capture->pieces.count].bytes);
    array_push(&capture->pieces, records);
}

static bool add_journal(struct attempt *attempt)
{
    struct commit commit = attempt->commit;
    if (attempt->chain_is_cut) {
        if (attempt->block_count == 0)
            salvage_first_journal(attempt);
        return true;
    }
    int32_t ahead = epochs_between(attempt->summed.epoch, commit.epoch);
    uint32_t first = ahead == 0 ? attempt->summed.length : 0;
    if (ahead < 0 || (ahead == 0 && (first == 0 || first >= commit.length)))
        return true;
    if (ahead > 1)
        return damaged(attempt, "some of its blocks are missing");
    struct piece records;
    size_t reached = copy_entries(attempt, commit.epoch, first, commit.length, &records);
    array_push(&attempt->capture->pieces, records);
    return reached == commit.length ||
           (is_cut(attempt->capture) && attempt->journal_size < commit.length) ||
           damaged(attempt, "an entry of its journal fails its checksum");
}

static bool read_trailer(struct attempt *attempt)
{
    struct capture *capture = attempt->capture;
    struct trailer_end end;
    uint64_t place = capture->whole_size - sizeof end;
    if (capture->whole_size < sizeof end ||
        read_at(attempt->source, &end, sizeof end, place) < sizeof end ||
        memcmp(end.magic, TRAILER_MAGIC, sizeof end.magic) != 0)
        return true;
    if (end.size > READINGS_LIMIT || end.size > place)
        return damaged(attempt, "its trailer is malformed");
    capture->readings = (struct piece){.bytes = xcalloc(end.size, 1), .size = end.size};
    read_at(attempt->source, capture->readings.bytes, end.size, place - end.size);
    return crc32(0, capture->readings.bytes, end.size) == end.checksum ||
           damaged(attempt, "its trailer fails its checksum");
}

static bool header_has_changed(const struct attempt *attempt)
{
    struct file_header now = {0};
    read_at(attempt->source, &now, sizeof now, 0);
    return memcmp(&now, &attempt->header, sizeof now) != 0;
}

bool capture_take(struct capture *capture, const struct source *source, struct error *error)
{
    for (int tries = 1;; tries++) {
        /* Apart from the caller's, which must stay clear if a later attempt succeeds. */
        struct error failure;
        struct attempt attempt = {.source = source, .capture = capture, .error = &failure};
        *capture = (struct capture){.writer_alive = writer_is_alive(source->file)};
        bool taken = read_identity(&attempt) && read_tally(&attempt) && read_journal(&attempt) &&
                     read_chain(&attempt) && add_journal(&attempt) && read_trailer(&attempt);
        free(attempt.journal);

        /* What looks like damage or a cut may be the writer reusing or trimming its space. */
        bool settled = (taken && !is_cut(capture)) || attempt.hopeless || tries == MOST_ATTEMPTS;
        if (settled || !(capture->writer_alive || header_has_changed(&attempt))) {
            if (!taken)
                *error = failure;
            if (!taken && tries == MOST_ATTEMPTS)
                error_hint(error, "Its process is still writing it, so try again.");
            return taken;
        }
        capture_free(capture);
        if (tries > EAGER_ATTEMPTS)
            usleep(PAUSE_US);
    }
}

void capture_free(struct capture *capture)
{
    array_each(piece, &capture->pieces)
        free(piece->bytes);
    array_free(&capture->pieces);
    free(capture->readings.bytes);
    capture->readings.bytes = NULL;
}

bool piece_inflate(const struct piece *piece, uint8_t *raw, size_t *size)
{
    z_stream stream = {
        .next_in = piece->bytes, .avail_in = piece->size, .avail_out = piece->raw_size};
    stream.next_out = raw;
    if (inflateInit(&stream) != Z_OK)
        out_of_memory();
    /* The block's own checksum has vouched for it. */
    inflateValidate(&stream, false);
    int result = inflate(&stream, Z_FINISH);
    *size = stream.total_out;
    inflateEnd(&stream);
    return piece->cut || (result == Z_STREAM_END && *size == piece->raw_size);
}
