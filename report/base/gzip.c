#include "report/base/gzip.h"

#include "report/base/array.h"
#include "report/base/units.h"

#define ZLIB_CONST
#include <sys/param.h>
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    GZIP_UNIX = 3,
    MEMORY_LEVEL = 8,
    STEP_SIZE = 1024 * 1024
};

typedef ARRAY(uint8_t) byte_array;

/* With this allocator zlib cannot fail for want of memory. */
static void *allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return xcalloc(count, size);
}

/* Runs deflate or inflate over the next part of the input, which ends at `end`. */
static int step(int (*work)(z_stream *, int), z_stream *stream, const uint8_t *end, byte_array *out)
{
    size_t left = end - stream->next_in;
    array_reserve(out, out->count + STEP_SIZE + 1);
    stream->avail_in = MIN(left, STEP_SIZE);
    stream->next_out = out->items + out->count;
    stream->avail_out = STEP_SIZE;
    int status = work(stream, work == deflate && left <= STEP_SIZE ? Z_FINISH : Z_NO_FLUSH);
    out->count += STEP_SIZE - stream->avail_out;
    return status;
}

uint8_t *gzip_compress(const void *bytes, size_t size, const char *comment, size_t *compressed_size)
{
    z_stream stream = {.next_in = bytes, .zalloc = allocate};
    byte_array out = {0};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    gz_header header = {.comment = (Bytef *)comment, .os = GZIP_UNIX};
    deflateSetHeader(&stream, &header);
    while (step(deflate, &stream, (const uint8_t *)bytes + size, &out) == Z_OK)
        ;
    deflateEnd(&stream);
    *compressed_size = out.count;
    return xreallocarray(out.items, out.count, 1);
}

static bool starts_member(const uint8_t *at, const uint8_t *end)
{
    return end - at >= 2 && at[0] == 0x1f && at[1] == 0x8b;
}

bool is_gzip(const struct contents *contents)
{
    const uint8_t *start = (const uint8_t *)contents->bytes;
    return starts_member(start, start + contents->size);
}

bool gzip_expand(struct contents *contents, size_t limit, const char *path, struct error *error)
{
    z_stream stream = {.next_in = (const uint8_t *)contents->bytes, .zalloc = allocate};
    const uint8_t *end = stream.next_in + contents->size;
    byte_array out = {0};
    int status;
    inflateInit2(&stream, GZIP_WINDOW_BITS);
    do {
        status = step(inflate, &stream, end, &out);
        if (status == Z_STREAM_END && starts_member(stream.next_in, end))
            status = inflateReset(&stream);
    } while (status == Z_OK && out.count <= limit);
    inflateEnd(&stream);

    out.items[out.count] = '\0';
    free(contents->bytes);
    *contents = (struct contents){(char *)out.items, out.count};
    if (out.count > limit)
        return fail(error, "%s: expands to more than the limit of %s", path,
                    format_bytes(limit).text);
    if (status != Z_STREAM_END)
        return fail(error, "%s: its gzip data is %s", path,
                    status == Z_BUF_ERROR ? "cut short" : "damaged");
    return true;
}
