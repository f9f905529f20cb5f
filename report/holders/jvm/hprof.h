/* An HPROF file as a stream of records, gzipped or not. Numbers are big-endian.
 *
 *   "JAVA PROFILE 1.0.2\0"  id size:4  time:8  record...
 *   record:  tag:1  time:4  length:4  body
 *
 * The body of a heap's segment is a run of entries, each a tag and then what that tag implies. */
#ifndef HOLDERS_JVM_HPROF_H
#define HOLDERS_JVM_HPROF_H

#include "report/base/error.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>
#include <zlib.h>

#define HPROF_MAGIC "JAVA PROFILE 1.0."

enum hprof_record {
    HPROF_UTF8 = 0x01,
    HPROF_LOAD_CLASS = 0x02,
    HPROF_FRAME = 0x04,
    HPROF_TRACE = 0x05,
    HPROF_HEAP_DUMP = 0x0c,
    HPROF_HEAP_DUMP_SEGMENT = 0x1c,
    HPROF_HEAP_DUMP_END = 0x2c,
};

enum hprof_entry {
    HPROF_ROOT_JNI_GLOBAL = 0x01,
    HPROF_ROOT_JNI_LOCAL = 0x02,
    HPROF_ROOT_JAVA_FRAME = 0x03,
    HPROF_ROOT_NATIVE_STACK = 0x04,
    HPROF_ROOT_STICKY_CLASS = 0x05,
    HPROF_ROOT_THREAD_BLOCK = 0x06,
    HPROF_ROOT_MONITOR_USED = 0x07,
    HPROF_ROOT_THREAD_OBJECT = 0x08,
    HPROF_CLASS_DUMP = 0x20,
    HPROF_INSTANCE_DUMP = 0x21,
    HPROF_OBJECT_ARRAY_DUMP = 0x22,
    HPROF_PRIMITIVE_ARRAY_DUMP = 0x23,
    HPROF_ROOT_UNKNOWN = 0xff,
};

enum hprof_type {
    HPROF_OBJECT = 2,
    HPROF_BOOLEAN = 4,
    HPROF_CHAR,
    HPROF_FLOAT,
    HPROF_DOUBLE,
    HPROF_BYTE,
    HPROF_SHORT,
    HPROF_INT,
    HPROF_LONG,
    HPROF_TYPE_COUNT,
};

/* The most that can be taken at once. A class has at most 65,535 fields of its own. */
enum { HPROF_BUFFER_SIZE = 1 << 20 };

/* After a failure, every read gives zeros. */
struct hprof {
    gzFile file;
    const char *name;
    uint64_t file_size;
    unsigned id_size;
    uint8_t *buffer;
    size_t at, end;      /* in the buffer */
    uint64_t passed;     /* the bytes before the buffer's */
    uint64_t record_end; /* counted from the start, as `passed` is */
    bool has_failed;
    struct error *error;
};

/* Reads the header. The descriptor stays open. Close the stream even after a failure. */
bool hprof_open(struct hprof *in, int descriptor, const char *name, struct error *error);
void hprof_close(struct hprof *in);

/* Skips the rest of the present record. Returns false at the end, and after a failure. */
bool hprof_next_record(struct hprof *in, enum hprof_record *tag);

/* These two fail the stream. */
void hprof_damaged(struct hprof *in, const char *cause);
void hprof_cut_short(struct hprof *in);

void hprof_refill(struct hprof *in, size_t size);
void hprof_skip(struct hprof *in, uint64_t size);

/* The size of a value in the file. An unknown type fails the stream. */
unsigned hprof_type_size(struct hprof *in, unsigned type);

static inline uint64_t hprof_left_in_record(const struct hprof *in)
{
    uint64_t offset = in->passed + in->at;
    return in->has_failed || offset > in->record_end ? 0 : in->record_end - offset;
}

/* The bytes last until the next read. */
static inline const uint8_t *hprof_take(struct hprof *in, size_t size)
{
    if (in->end - in->at < size)
        hprof_refill(in, size);
    in->at += size;
    return in->buffer + in->at - size;
}

/* Of 1, 2, 4 or 8 bytes. */
static inline uint64_t hprof_number_at(const uint8_t *bytes, unsigned size)
{
    uint64_t wide;
    uint32_t narrow;
    if (size == 8)
        return memcpy(&wide, bytes, 8), be64toh(wide);
    if (size == 4)
        return memcpy(&narrow, bytes, 4), be32toh(narrow);
    return size == 2 ? bytes[0] << 8 | bytes[1] : bytes[0];
}

static inline uint64_t hprof_number(struct hprof *in, unsigned size)
{
    return hprof_number_at(hprof_take(in, size), size);
}

static inline uint64_t hprof_id(struct hprof *in)
{
    return hprof_number(in, in->id_size);
}

#endif
