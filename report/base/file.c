#include "report/base/file.h"

#include "report/base/array.h"
#include "report/base/text.h"
#include "report/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <sys/param.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024 };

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

/* iconv takes the byte order from the mark. */
static bool decode_utf16(struct contents *contents)
{
    size_t left = contents->size, room = left / 2 * 3;
    char *in = contents->bytes, *text = xcalloc(room + 1, 1), *out = text;
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    bool decoded = false;
    if ((intptr_t)decoder != -1) {
        decoded = iconv(decoder, &in, &left, &out, &room) != (size_t)-1;
        iconv_close(decoder);
    }
    free(decoded ? contents->bytes : text);
    if (decoded)
        *contents = (struct contents){text, out - text};
    return decoded;
}

bool normalize_text(struct contents *contents)
{
    static const char mark[] = "\xef\xbb\xbf";
    bool is_utf16 =
        starts_with(contents->bytes, "\xff\xfe") || starts_with(contents->bytes, "\xfe\xff");
    if ((is_utf16 && !decode_utf16(contents)) || memchr(contents->bytes, '\0', contents->size))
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
    return fail(error, "%s: not text in UTF-8, or in UTF-16 with a byte order mark", path);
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
