/* Copies one consistent state of a recording out of a file that may be changing, and checks it.
 * This is all that knows format/layout.h; what the records mean is replay.c's business. */
#ifndef INPUT_CAPTURE_H
#define INPUT_CAPTURE_H

#include "format/layout.h"
#include "report/base/array.h"
#include "report/base/error.h"

/* An open file, or with a `file` of -1, bytes in memory. */
struct source {
    const char *path;
    int file;
    const void *bytes;
    size_t size;
    struct replay *replay; /* of an earlier state of the file, to go on from; or NULL */
};

/* A run of records, in the order in which they are to be read. */
struct piece {
    uint8_t *bytes;
    size_t size;
    size_t raw_size;   /* 0 unless it is compressed */
    uint32_t checksum; /* by which it is known again; 0 for the journal, which grows */
    bool cut;          /* it may end in half a record */
};

struct capture {
    ARRAY(struct piece) pieces;
    struct piece readings; /* those of its trailer (format/outside.h), if it has one */
    struct ending ending;
    struct left_out_count left_out[LEFT_OUT_REASONS];
    unsigned minor;        /* of the format's version */
    sealed_word oom_kills; /* from the tally */
    bool writer_alive;
    uint64_t size, whole_size; /* the file was cut if the first is smaller */
};

/* Free the capture also after a failure. */
bool capture_take(struct capture *capture, const struct source *source, struct error *error);
void capture_free(struct capture *capture);

/* Inflates a compressed piece into `raw`, which has room for BLOCK_RAW_LIMIT bytes. */
bool piece_inflate(const struct piece *piece, uint8_t *raw, size_t *size);

bool writer_is_alive(int file);

/* Sets the error for a recording that cannot be trusted, and returns false. */
bool recording_damaged(const char *path, const char *what, struct error *error);

#endif
