#include "preload/record/chain.h"

#include "preload/base/compiler.h"
#include "preload/base/pages.h"
#include "preload/host/failure.h"
#include "preload/record/file.h"
#include "preload/record/space.h"
#include "preload/record/store.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

/* zlib needs (1 << WINDOW_BITS + 2) + (1 << MEMORY_LEVEL + 9) bytes to deflate, a few KiB more, and
 * 7 KiB to inflate a block in one go. */
enum { WINDOW_BITS = 13, MEMORY_LEVEL = 7, ZLIB_MEMORY = 120 * 1024 };

/* Taken when a block is written or read. */
struct workspace {
    z_stream deflater, inflater;
    size_t zlib_used;
    _Alignas(16) char zlib_memory[ZLIB_MEMORY];
    struct {
        struct block_header header;
        uint8_t bytes[BLOCK_LIMIT + BLOCK_LIMIT / 4];
    } stored;
};

static struct workspace *workspace;
static uint8_t *inflated;
static struct blocks chain;
static uint32_t serial;

void chain_start(void)
{
    chain = (struct blocks){0};
    workspace = NULL;
    inflated = NULL;
}

void chain_rest(void)
{
    pages_release(workspace, sizeof *workspace);
    pages_release(inflated, BLOCK_LIMIT);
    workspace = NULL;
    inflated = NULL;
}

void chain_release(void)
{
    chain_rest();
    pages_release(chain.items, chain.capacity * sizeof *chain.items);
    chain = (struct blocks){0};
}

const struct blocks *chain_blocks(void)
{
    return &chain;
}

static void *zlib_allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    size_t padded = ((size_t)count * size + 15) & ~(size_t)15;
    if (padded > ZLIB_MEMORY - workspace->zlib_used)
        return NULL;
    workspace->zlib_used += padded;
    return workspace->zlib_memory + workspace->zlib_used - padded;
}

static void zlib_free(void *unused, void *memory)
{
    (void)unused, (void)memory;
}

static bool prepare_zlib(void)
{
    if (workspace)
        return true;
    if (!(workspace = pages_get(sizeof *workspace)))
        return false;
    workspace->deflater = workspace->inflater =
        (z_stream){.zalloc = zlib_allocate, .zfree = zlib_free};
    return deflateInit2(&workspace->deflater, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
                        Z_DEFAULT_STRATEGY) == Z_OK &&
           inflateInit2(&workspace->inflater, WINDOW_BITS) == Z_OK;
}

static bool run_zlib(z_stream *stream, int (*step)(z_stream *, int), const void *input,
                     size_t input_size, void *output, size_t output_size)
{
    stream->next_in = input;
    stream->avail_in = input_size;
    stream->next_out = output;
    stream->avail_out = output_size;
    return step(stream, Z_FINISH) == Z_STREAM_END;
}

static sealed_word link_to(const struct block *block)
{
    return seal_link(block ? (struct block_link){block->offset, block->serial}
                           : (struct block_link){0});
}

static bool set_next(const struct block *block, const struct block *next)
{
    return store_publish(block ? block->offset + offsetof(struct block_header, next)
                               : offsetof(struct file_header, first_block),
                         link_to(next));
}

/* Writes what the workspace holds, under a new header. */
static enum write_result place(struct blocks *run, struct block block, uint32_t raw_size)
{
    if (!pages_reserve(&run->items, &run->capacity, run->count + 1, sizeof block)) {
        stop_for_lack_of_memory();
        return BLOCK_FAILED;
    }
    block.offset = space_take(block.size, store_capacity());
    if (block.offset == 0)
        return BLOCK_NO_ROOM;
    block.serial = ++serial & SERIAL_MASK;

    struct block_header *header = &workspace->stored.header;
    *header = (struct block_header){.next = link_to(NULL),
                                    .serial = block.serial,
                                    .epoch = block.journal.epoch,
                                    .journal_length = block.journal.length,
                                    .raw_size = raw_size,
                                    .stored_size = block.size - sizeof *header};
    header->checksum = block_checksum(header, workspace->stored.bytes);
    if (!store_write(block.offset, header, block.size) ||
        (run->count > 0 && !set_next(&run->items[run->count - 1], &block)))
        return BLOCK_FAILED;
    run->items[run->count++] = block;
    return BLOCK_WRITTEN;
}

enum write_result chain_write(struct blocks *run, struct block block, struct span records)
{
    if (!prepare_zlib() || deflateReset(&workspace->deflater) != Z_OK ||
        !run_zlib(&workspace->deflater, deflate, records.start, records.size,
                  workspace->stored.bytes, sizeof workspace->stored.bytes)) {
        stop_for_lack_of_memory();
        return BLOCK_FAILED;
    }
    block.size = sizeof(struct block_header) + workspace->deflater.total_out;
    return place(run, block, records.size);
}

static bool read_stored(const struct block *block)
{
    if (!prepare_zlib())
        return stop_for_lack_of_memory();
    const struct block_header *header = &workspace->stored.header;
    if (!store_read(block->offset, &workspace->stored, block->size))
        return false;
    return (sizeof *header + header->stored_size == block->size &&
            block_checksum(header, workspace->stored.bytes) == header->checksum) ||
           stop_recording("something else has changed ", file_path(), EIO);
}

bool chain_move(size_t index, struct blocks *run)
{
    if (!read_stored(&chain.items[index]))
        return false;
    enum write_result result = place(run, chain.items[index], workspace->stored.header.raw_size);
    return result == BLOCK_NO_ROOM ||
           (result == BLOCK_WRITTEN && chain_replace(index, index + 1, run));
}

bool chain_replace(size_t first, size_t end, struct blocks *run)
{
    size_t following = chain.count - end, count = first + run->count + following;
    if (!pages_reserve(&chain.items, &chain.capacity, count, sizeof *chain.items))
        return stop_for_lack_of_memory();
    if ((following > 0 && !set_next(&run->items[run->count - 1], &chain.items[end])) ||
        !set_next(first > 0 ? &chain.items[first - 1] : NULL, &run->items[0]))
        return false;

    for (size_t i = first; i < end; i++)
        space_give_back(chain.items[i].offset, chain.items[i].size);
    memmove(&chain.items[first + run->count], &chain.items[end], following * sizeof *chain.items);
    memcpy(&chain.items[first], run->items, run->count * sizeof *chain.items);
    chain.count = count;
    run->count = 0;
    return true;
}

void chain_discard(struct blocks *run)
{
    for (; run->count > 0; run->count--)
        space_give_back(run->items[run->count - 1].offset, run->items[run->count - 1].size);
}

bool chain_read(size_t index, struct decoder *records)
{
    const struct block *block = &chain.items[index];
    if (!inflated && !(inflated = pages_get(BLOCK_LIMIT)))
        return stop_for_lack_of_memory();
    if (!read_stored(block))
        return false;
    z_stream *inflater = &workspace->inflater;
    if (inflateReset(inflater) != Z_OK ||
        !run_zlib(inflater, inflate, workspace->stored.bytes,
                  block->size - sizeof(struct block_header), inflated, BLOCK_LIMIT))
        return stop_recording("cannot read ", file_path(), EIO);
    *records = decoder_of(inflated, inflater->total_out);
    return true;
}
