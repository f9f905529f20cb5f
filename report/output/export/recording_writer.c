#include "report/output/export/recording_writer.h"

#include "format/layout.h"

#include <sys/param.h>
#include <zlib.h>

struct encoder *writer_begin(struct recording_writer *writer, enum record_kind kind)
{
    if (!writer->scratch)
        writer->scratch = xreallocarray(NULL, WRITER_RECORD_LIMIT, 1);
    writer->fields = encoder_of(writer->scratch, WRITER_RECORD_LIMIT);
    writer->fields_start = record_begin(&writer->fields, kind);
    return &writer->fields;
}

/* Returns the offset of `size` new zeros. */
static size_t extend_file(struct recording_writer *writer, size_t alignment, size_t size)
{
    size_t end = writer->file.count, offset = roundup(end, alignment);
    array_reserve(&writer->file, offset + size);
    writer->file.count = offset + size;
    memset(writer->file.items + end, 0, writer->file.count - end);
    return offset;
}

static void close_block(struct recording_writer *writer)
{
    uLongf size = compressBound(writer->pending.count);
    size_t offset = extend_file(writer, BLOCK_ALIGNMENT, sizeof(struct block_header) + size);
    uint8_t *stored = writer->file.items + offset + sizeof(struct block_header);
    /* There is room for the worst case, so nothing else can go wrong. */
    if (compress(stored, &size, writer->pending.items, writer->pending.count) != Z_OK)
        out_of_memory();
    writer->file.count = offset + sizeof(struct block_header) + size;

    struct block_header block = {.next = seal_link((struct block_link){0}),
                                 .serial = ++writer->block_count,
                                 .epoch = 1,
                                 .raw_size = writer->pending.count,
                                 .stored_size = size};
    block.checksum = block_checksum(&block, stored);
    memcpy(writer->file.items + offset, &block, sizeof block);

    sealed_word link = seal_link((struct block_link){offset, block.serial});
    size_t link_place = writer->last_block
                            ? writer->last_block + offsetof(struct block_header, next)
                            : offsetof(struct file_header, first_block);
    memcpy(writer->file.items + link_place, &link, sizeof link);
    writer->last_block = offset;
    writer->pending.count = 0;
}

void writer_end(struct recording_writer *writer)
{
    record_end(&writer->fields, writer->fields_start);
    size_t size = writer->fields.at - writer->scratch;
    if (writer->pending.count + size > BLOCK_RAW_LIMIT)
        close_block(writer);
    array_reserve(&writer->pending, writer->pending.count + size);
    memcpy(writer->pending.items + writer->pending.count, writer->scratch, size);
    writer->pending.count += size;
}

void writer_end_identity(struct recording_writer *writer)
{
    writer->identity_size = writer->pending.count;
    extend_file(writer, 1, sizeof(struct file_header) + writer->identity_size);
    memcpy(writer->file.items + sizeof(struct file_header), writer->pending.items,
           writer->identity_size);
    writer->pending.count = 0;
}

void writer_finish(struct recording_writer *writer, FILE *out)
{
    close_block(writer);
    struct file_header header;
    memcpy(&header, writer->file.items, sizeof header);
    memcpy(header.magic, FORMAT_MAGIC, sizeof header.magic);
    header.major = FORMAT_MAJOR;
    header.minor = FORMAT_MINOR;
    header.identity_size = writer->identity_size;
    header.journal_offset = roundup(sizeof header + writer->identity_size, 8);
    header.checksum = header_checksum(&header, writer->file.items + sizeof header);
    header.commit = seal_commit((struct commit){.epoch = 1});
    header.file_size = seal(writer->file.count);
    header.ending = seal_ending((struct ending){.kind = ENDING_NONE});
    memcpy(writer->file.items, &header, sizeof header);
    fwrite(writer->file.items, 1, writer->file.count, out);

    free(writer->scratch);
    array_free(&writer->pending);
    array_free(&writer->file);
}
