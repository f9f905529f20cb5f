/* Keeps the code of a source file's lines, and drops what could be a secret: the contents of
 * strings and comments, long words with digits in them, and lines too long to have been typed. It
 * knows just enough of each language to see where those begin and end. */
#ifndef WEB_MASK_H
#define WEB_MASK_H

#include "report/base/array.h"

#include <ctype.h>
#include <stdbool.h>

enum { LONGEST_CLOSER = 32 };

struct masker {
    const struct syntax *syntax;
    char closer[LONGEST_CLOSER]; /* of the string or comment that is open; "" in code */
    bool is_raw;                 /* a backslash escapes nothing in it */
    ARRAY(char) line;
};

/* The end of the file's name tells the language. */
struct masker masker_for(const char *path);
void masker_free(struct masker *masker);

/* Give it every line from the top. The result lasts until the next call. */
const char *mask_line(struct masker *masker, const char *line);

static inline bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

#endif
