#include "report/base/file.h"

#include "report/base/array.h"
#include "report/base/text.h"
#include "report/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024, SNIFFED_SIZE = 512 };

static bool too_large(const char *path, size_t limit, struct error *error)
{
    return fail(error, "%s: larger than the limit of %s", path, format_bytes(limit).text);
}

bool read_descriptor(int file, const char *path, size_t limit, struct contents *contents,
                     struct error *error)
{
    *contents = (struct contents){0};
    struct stat status;
    size_t expected = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    if (expected > limit)
        return too_large(path, limit, error);

    ARRAY(char) bytes = {0};
    ssize_t size;
    array_reserve(&bytes, expected + READ_SIZE);
    do {
        array_reserve(&bytes, bytes.count + READ_SIZE);
        size = TEMP_FAILURE_RETRY(
            read(file, bytes.items + bytes.count, bytes.capacity - bytes.count - 1));
        bytes.count += MAX(size, 0);
    } while (size > 0 && bytes.count <= limit);
    if (size != 0) {
        int cause = errno;
        array_free(&bytes);
        return size < 0 ? fail(error, "%s: %s", path, strerror(cause))
                        : too_large(path, limit, error);
    }
    bytes.items[bytes.count] = '\0';
    *contents = (struct contents){bytes.items, bytes.count};
    return true;
}

bool read_whole_file(const char *path, size_t limit, struct contents *contents, struct error *error)
{
    *contents = (struct contents){0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail(error, "%s: %s", path, strerror(errno));
    bool done = read_descriptor(file, path, limit, contents, error);
    close(file);
    return done;
}

/* Returns which byte of a UTF-16 unit is the high one, or -1 if this is not UTF-16. */
static int utf16_high_byte(const struct contents *contents)
{
    if (starts_with(contents->bytes, "\xff\xfe"))
        return 1;
    if (starts_with(contents->bytes, "\xfe\xff"))
        return 0;
    size_t zeros[2] = {0, 0}, size = MIN(contents->size, SNIFFED_SIZE);
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += contents->bytes[i] == '\0';
    int high = zeros[1] > zeros[0];
    return zeros[high] > size / 4 && zeros[!high] <= size / 32 ? high : -1;
}

static void decode_utf16(struct contents *contents, int high)
{
    const uint8_t *in = (const uint8_t *)contents->bytes, *end = in + contents->size / 2 * 2;
    char *text = xreallocarray(NULL, contents->size / 2 + 1, 3), *out = text;
    for (; in < end; in += 2) {
        uint32_t unit = in[high] << 8 | in[!high];
        uint32_t next = in + 2 < end ? in[2 + high] << 8 | in[2 + !high] : 0;
        if ((unit & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (next & 0x3ff));
            in += 2;
        } else if ((unit & 0xf800) == 0xd800) {
            unit = REPLACEMENT_CHARACTER;
        }
        out += utf8_put(out, unit);
    }
    *out = '\0';
    free(contents->bytes);
    *contents = (struct contents){text, out - text};
}

bool normalize_text(struct contents *contents)
{
    static const char mark[] = "\xef\xbb\xbf";
    int high = utf16_high_byte(contents);
    if (high >= 0)
        decode_utf16(contents, high);
    if (memchr(contents->bytes, '\0', contents->size))
        return false;
    char *out = contents->bytes;
    for (const char *in = out + (starts_with(out, mark) ? strlen(mark) : 0); *in; in++) {
        if (*in != '\r')
            *out++ = *in;
        else if (in[1] != '\n')
            *out++ = '\n';
    }
    *out = '\0';
    contents->size = out - contents->bytes;
    return true;
}

bool read_text_file(const char *path, size_t limit, struct contents *contents, struct error *error)
{
    if (!read_whole_file(path, limit, contents, error))
        return false;
    if (normalize_text(contents))
        return true;
    free(contents->bytes);
    *contents = (struct contents){0};
    return fail(error, "%s: not a text file", path);
}

char *take_line(char **text)
{
    if (**text == '\0')
        return NULL;
    char *line = *text + strspn(*text, " \t"), *end = strchrnul(line, '\n');
    *text = *end ? end + 1 : end;
    while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    return line;
}
