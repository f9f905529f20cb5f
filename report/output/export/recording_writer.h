/* Lays records out as a finished recording: an identity, compressed blocks and no journal. */
#ifndef OUTPUT_RECORDING_WRITER_H
#define OUTPUT_RECORDING_WRITER_H

#include "format/records.h"
#include "report/base/array.h"

#include <stdio.h>

/* Keep each record well below this. */
enum { WRITER_RECORD_LIMIT = 512 * 1024 };

/* All zeros is an empty one. */
struct recording_writer {
    struct encoder fields; /* of the open record */
    uint8_t *scratch, *fields_start;
    ARRAY(uint8_t) pending; /* records that are in no block yet */
    ARRAY(uint8_t) file;
    size_t identity_size, last_block;
    uint32_t block_count;
};

/* Put a record's fields into the encoder between these two calls. */
struct encoder *writer_begin(struct recording_writer *writer, enum record_kind kind);
void writer_end(struct recording_writer *writer);

/* The records so far become the identity. Call it once. */
void writer_end_identity(struct recording_writer *writer);

/* Writes the file and frees the writer. */
void writer_finish(struct recording_writer *writer, FILE *out);

#endif
