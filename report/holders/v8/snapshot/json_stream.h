/* Reads JSON a piece at a time, from a file that may be gzipped or larger than memory. After the
 * first fault `problem` is set, and every function acts as at the end of the file. */
#ifndef HOLDERS_V8_JSON_STREAM_H
#define HOLDERS_V8_JSON_STREAM_H

#include "report/base/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <zlib.h>

/* Text past this is dropped. V8 cuts the strings of a snapshot at 1,024 characters. */
enum { JSON_TEXT_LIMIT = 1 << 20 };

struct json_stream {
    gzFile file;
    uint64_t file_size;
    unsigned char *buffer, *at, *end; /* a zero follows the end */
    const char *problem;
    bool is_cut;
    ARRAY(char) text; /* the last string or value that was kept, followed by a zero */
};

/* Sets errno on failure. */
bool json_open(struct json_stream *json, const char *path);
void json_close(struct json_stream *json);

void json_fail(struct json_stream *json, const char *problem);

/* Takes the character if it is next, after any blanks. */
bool json_accept(struct json_stream *json, char character);
void json_expect(struct json_stream *json, char character);

/* For the items of an array or an object: `for (size_t i = 0; json_more(json, i, ']'); i++)`. */
bool json_more(struct json_stream *json, size_t taken, char closer);

/* The next items of an array of whole numbers, of which `taken` were read before. */
void json_numbers(struct json_stream *json, size_t taken, uint64_t *numbers, size_t count);

void json_read_string(struct json_stream *json, bool keep);

/* Passes over any value. What is kept is its JSON. */
void json_read_value(struct json_stream *json, bool keep);

#endif
