/* Reads a user's file whole. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "report/base/error.h"

#include <stddef.h>
#include <sys/stat.h>

/* The bytes are followed by a zero, and are the caller's to free. NULL after a failure. */
struct contents {
    char *bytes;
    size_t size;
};

/* Pipes work too. Fails for more than `limit` bytes. */
bool read_whole_file(const char *path, size_t limit, struct contents *contents,
                     struct error *error);

/* The same from an open file, which stays open. `path` is for the error. */
bool read_descriptor(int file, const char *path, size_t limit, struct contents *contents,
                     struct error *error);

/* Makes text as editors save it plain: UTF-16 with a byte order mark becomes UTF-8, the mark goes,
 * and CRLF and CR become LF. Returns false for bad UTF-16, or a zero, which is no text. */
bool normalize_text(struct contents *contents);

/* Reads and normalizes. */
bool read_text_file(const char *path, size_t limit, struct contents *contents, struct error *error);

/* Cuts the next line out of *text, less the blanks around it. Returns NULL at the end. */
char *take_line(char **text);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
