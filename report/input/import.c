#include "report/input/import.h"

#include "report/base/gzip.h"
#include "report/base/text.h"
#include "report/input/formats/format.h"

#include <unistd.h>

enum {
    MAX_FILE_SIZE = 512 << 20,
    MAX_EXPANDED_SIZE = 256 << 20,
    MAX_GZIP_LAYERS = 2, /* a server may compress a pprof file once more on its way out */
    HEAD_SIZE = 4096,
};

/* Folded stacks have no signature, so they are tried apart, after all else. */
static const struct format *const FORMATS[] = {
    &pprof_format,    &v8_format,         &speedscope_format,
    &jemalloc_format, &gperftools_format, &java_heapz_format,
};

static const struct format *format_of(const struct contents *contents, bool is_text)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        if (FORMATS[i]->is_text == is_text && FORMATS[i]->recognizes(contents))
            return FORMATS[i];
    }
    return NULL;
}

static bool expand(struct contents *contents, const char *path, struct error *error)
{
    for (int layers = 0; is_gzip(contents); layers++) {
        if (layers == MAX_GZIP_LAYERS)
            return fail(error, "%s: has more than the limit of %d layers of gzip", path, layers);
        if (!gzip_expand(contents, MAX_EXPANDED_SIZE, path, error)) {
            explain_foreign(contents, path, error);
            return false;
        }
    }
    return true;
}

static const struct format *identify(struct contents *contents, const char *path,
                                     struct error *error)
{
    const struct format *format = format_of(contents, false);
    if (format)
        return format;
    bool is_text = normalize_text(contents);
    if (is_text && (format = format_of(contents, true)))
        return format;
    if (explain_foreign(contents, path, error))
        return NULL;
    if (is_text && folded_format.recognizes(contents))
        return &folded_format;
    if (is_text && contents->bytes[strspn(contents->bytes, " \t\n")] == '\0') {
        error_set(error, "%s: the file is empty", path);
        return NULL;
    }
    error_set(error, "%s: not a recording or a profile that heapprof knows", path);
    error_hint(error, "It reads .heapprof recordings, pprof, V8 .heapprofile, jemalloc and "
                      "gperftools dumps, folded stacks and speedscope. Text must be UTF-8, or "
                      "UTF-16 with a byte order mark.");
    return NULL;
}

static bool read_contents(struct profile *profile, const char *path, struct contents *contents,
                          struct error *error)
{
    if (!expand(contents, path, error))
        return false;
    const struct format *format = identify(contents, path, error);
    if (!format)
        return false;
    struct builder builder;
    builder_start(&builder, profile, path, format->name, error);
    format->read(&builder, contents);
    return builder_finish(&builder);
}

bool import_bytes(struct profile *profile, const char *path, const void *bytes, size_t size,
                  struct error *error)
{
    struct contents contents = {xcalloc(size + 1, 1), size};
    memcpy(contents.bytes, bytes, size);
    bool done = read_contents(profile, path, &contents, error);
    free(contents.bytes);
    return done;
}

/* Heap dumps and perf.data files are often huge, and their size is not what is wrong with them. */
static void explain_unread(int file, const char *path, struct error *error)
{
    char head[HEAD_SIZE] = "";
    ssize_t size = pread(file, head, sizeof head - 1, 0);
    if (size > 0)
        explain_foreign(&(struct contents){head, size}, path, error);
}

bool import_file(struct profile *profile, const char *path, int file, struct error *error)
{
    struct contents contents;
    bool was_read = read_descriptor(file, path, MAX_FILE_SIZE, &contents, error);
    if (!was_read)
        explain_unread(file, path, error);
    bool done = was_read && read_contents(profile, path, &contents, error);
    free(contents.bytes);
    return done;
}
