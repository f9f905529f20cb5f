/* Recordings. Checksums would stop nearly every mutation at the door, so the input is also given as
 * the records of a block, in a file that is otherwise sound. */
#include "report/input/recording.h"
#include "report/profile/view.h"
#include "tests/fuzz/fuzz.h"

#include <zlib.h>

enum { BLOCK_OFFSET = BLOCK_ALIGNMENT };

static void read_and_sum(const void *bytes, size_t size)
{
    struct profile profile = {0};
    struct error error;
    struct view view;
    if (read_recording(&profile, &(struct source){"input", -1, bytes, .size = size}, &error) &&
        view_open(&view, &profile, &(struct selection){.metric = METRIC_PEAK}, &error)) {
        free(view_estimates(&view));
        view_close(&view);
    }
    check_profile(&profile);
    profile_free(&profile);
}

static void read_as_block(const uint8_t *records, size_t size)
{
    uLongf stored_size = compressBound(size);
    uint8_t *file = xcalloc(BLOCK_OFFSET + sizeof(struct block_header) + stored_size, 1);
    uint8_t *stored = file + BLOCK_OFFSET + sizeof(struct block_header);
    CHECK(compress2(stored, &stored_size, records, size, Z_NO_COMPRESSION) == Z_OK);
    size_t file_size = stored + stored_size - file;

    struct block_header block = {.next = seal_link((struct block_link){0}),
                                 .serial = 1,
                                 .epoch = 1,
                                 .raw_size = size,
                                 .stored_size = stored_size};
    block.checksum = block_checksum(&block, stored);
    struct file_header header = {.major = FORMAT_MAJOR,
                                 .journal_offset = sizeof header,
                                 .journal_size = BLOCK_OFFSET - sizeof header,
                                 .commit = seal_commit((struct commit){.epoch = 2}),
                                 .first_block = seal_link((struct block_link){BLOCK_OFFSET, 1}),
                                 .file_size = seal(file_size),
                                 .ending = seal_ending((struct ending){0})};
    memcpy(header.magic, FORMAT_MAGIC, sizeof header.magic);
    header.checksum = header_checksum(&header, "");
    memcpy(file, &header, sizeof header);
    memcpy(file + BLOCK_OFFSET, &block, sizeof block);
    read_and_sum(file, file_size);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_and_sum(data, size);
    read_as_block(data, size);
    return 0;
}
