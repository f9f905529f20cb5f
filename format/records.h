/* What a recording says. A record is its kind (a number) and its fields (as one text).
 * Readers skip kinds that they do not know, and fields past the ones that they know.
 *
 * Strings, modules, frames and stacks are each numbered from 1 in the order of their records, and
 * are defined before they are used. 0 means none. Times are microseconds since the start. */
#ifndef FORMAT_RECORDS_H
#define FORMAT_RECORDS_H

#include "format/codec.h"

enum record_kind {
    RECORD_FACT = 1,          /* text key (FACT_*), text value; a later one overrides */
    RECORD_TAG = 2,           /* text key, text value; a later one overrides */
    RECORD_NOTE = 3,          /* text key, text sentence for the user */
    RECORD_STRING = 4,        /* text */
    RECORD_MODULE = 5,        /* text path, text build id (raw), load bias, start, end,
                                 file size, modification time in s (both 0 if unknown) */
    RECORD_ADDRESS_FRAME = 6, /* module, return address less the module's load bias */
    RECORD_NAMED_FRAME = 7,   /* string function, string file, line, column, enum language,
                                 and in a snapshot the module */
    RECORD_STACK = 8,         /* enum heap, STACK_* flags, string thread, string labels,
                                 string type, depth, that many frames with the leaf first */
    RECORD_TICK = 9,          /* start time, enum tick_cause; ends the tick before it */
    RECORD_ROWS = 10,         /* time that the tick has reached, then rows to the end */
    RECORD_VITALS = 11,       /* time, then pairs of enum vital and value to the end */
    RECORD_MARK = 12,         /* time, text name; a tick starts at that same time */
    RECORD_SHORTAGE = 13,     /* format/shortage.h */
};

/* Numbers among these are decimal. */
#define FACT_PROGRAM "program"       /* the name in the recording's file name */
#define FACT_EXECUTABLE "executable" /* its path, which is also the path of its module */
#define FACT_COMMAND "command"       /* the arguments that may be kept, each ended by a zero byte */
#define FACT_PID "pid"
#define FACT_PARENT_PID "parent_pid" /* these two only in a descendant of the first process */
#define FACT_PARENT_PROGRAM "parent_program"
#define FACT_START "start_us" /* since 1970 */
#define FACT_HOST "host"
#define FACT_KERNEL "kernel"
#define FACT_ARCHITECTURE "architecture"
#define FACT_CPUS "cpus"
#define FACT_ALLOCATOR "allocator"     /* glibc, jemalloc, tcmalloc, mimalloc or a file name */
#define FACT_INTERVAL "interval"       /* bytes; 0 is auto */
#define FACT_RUNTIME "runtime"         /* such as "Node.js 20.11.0" */
#define FACT_UNWINDER "unwinder"       /* builtin or libunwind */
#define FACT_CGROUP "cgroup"           /* the line of /proc/PID/cgroup that is about memory */
#define FACT_ARENA_LIMIT "arena_limit" /* MALLOC_ARENA_MAX, GLIBC_TUNABLES or mallopt set it */
#define FACT_SNAPSHOT "snapshot"       /* present in a file that `heapprof snapshot` wrote */

#define FACT_LINKED_ALLOCATOR "linked_allocator" /* present if one in the executable was hooked */
#define FACT_RESIDENT_BEFORE "resident_before"   /* bytes; present if it began by attaching */
#define FACT_DETACHED "detached"                 /* present if that is why it stopped */

/* The note that says when the process was attached to, and what it had by then. */
#define NOTE_ATTACHED "attached"

/* The note left when the program's own malloc comes before ours. */
#define NOTE_OWN_MALLOC "own-malloc"

/* The notes left when there is no more room for stacks, or for thread names and labels. */
#define NOTE_STACKS_LIMIT "stacks-limit"
#define NOTE_CONTEXTS_LIMIT "contexts-limit"

/* Stands for a function, a thread's name or a label's value that there was no room for. */
#define OTHER_NAME "[other]"

/* The note left for a Python that is not known. */
#define NOTE_NO_PYTHON "no-python"

/* The note left when libunwind was asked for and could not be loaded. */
#define NOTE_NO_LIBUNWIND "no-libunwind"

/* The named frame that stands where a caller was found by scanning, and frames may be missing. */
#define GAP_FUNCTION "[gap]"

/* A stack's labels are one string: key=value pairs with this between them. */
#define LABEL_SEPARATOR '\x1f'

enum heap { HEAP_MALLOC, HEAP_MMAP, HEAP_JS, HEAP_JAVA, HEAP_PYTHON, HEAP_POOL, HEAP_COUNT };

enum language { LANGUAGE_NATIVE, LANGUAGE_JS, LANGUAGE_JAVA, LANGUAGE_PYTHON, LANGUAGE_COUNT };

enum {
    STACK_CUT = 1,   /* frames at the root end are missing */
    STACK_OTHER = 2, /* stands for every stack past the limit, and has no frames */

    /* Why it is cut, if not for its depth. The frame at the root end is the one at fault. */
    STACK_NO_TABLES = 4,     /* no unwind tables cover it */
    STACK_COMPLEX_RULES = 8, /* its tables have rules that only libunwind follows */
    STACK_WRONG_RULES = 16,  /* its tables led to no caller */
    STACK_CUT_REASONS = STACK_NO_TABLES | STACK_COMPLEX_RULES | STACK_WRONG_RULES,
};

enum tick_cause { TICK_DUE, TICK_AFTER_PEAK, TICK_AT_MARK };

enum { OBJECT_UNIT = 256, AGE_BUCKETS = 18 };

/* The automatic interval is one such share of the bytes allocated so far, up to the limit. */
enum { AUTO_INTERVAL_SHARE = 128, AUTO_INTERVAL_LIMIT = 512 * 1024 };

/* What some samples stand for. Whole numbers, so that a free cancels its allocation exactly. */
struct weight {
    uint64_t bytes;
    uint64_t objects; /* in 1/OBJECT_UNIT */
    double bytes_variance, objects_variance;
};

/* A tick may hold several rows of one stack and change: they add up. */
struct row {
    uint32_t stack;
    uint64_t change; /* CHANGE_ALLOCATED, or change_freed(); above it, the flags of sizes.h */
    struct weight weight;
};

enum { CHANGE_ALLOCATED = 0, CHANGE_COUNT = 1 + 2 * AGE_BUCKETS };
enum { ROW_MAX_SIZE = 6 * NUMBER_MAX_SIZE };

/* Bucket b holds the ages below age_bucket_limit_us(b) that no lower bucket holds. */
static inline uint64_t age_bucket_limit_us(unsigned bucket)
{
    return bucket + 1 < AGE_BUCKETS ? 1024ULL << 2 * bucket : UINT64_MAX;
}

static inline uint32_t change_freed(uint64_t age_us, bool by_realloc)
{
    unsigned bucket = age_us < 1024 ? 0 : (65 - __builtin_clzll(age_us / 1024)) / 2;
    return 1 + 2 * (bucket < AGE_BUCKETS ? bucket : AGE_BUCKETS - 1) + by_realloc;
}

/* These two are for frees only. */
static inline unsigned change_age_bucket(uint32_t change)
{
    return (change - 1) / 2;
}

static inline bool change_is_realloc(uint32_t change)
{
    return (change - 1) % 2;
}

/* Needs ROW_MAX_SIZE bytes of room. Returns the end. */
static inline uint8_t *encode_row(uint8_t *at, const struct row *row)
{
    at = encode_number(at, row->stack);
    at = encode_number(at, row->change);
    at = encode_number(at, row->weight.bytes);
    at = encode_number(at, row->weight.objects);
    at = encode_number(at, number_of_real(row->weight.bytes_variance));
    return encode_number(at, number_of_real(row->weight.objects_variance));
}

static inline void put_row(struct encoder *out, const struct row *row)
{
    if (has_room_for(out, ROW_MAX_SIZE))
        out->at = encode_row(out->at, row);
}

/* As decode_number. */
static inline struct row decode_row(const uint8_t **at)
{
    struct row row;
    row.stack = (uint32_t)decode_number(at);
    row.change = decode_number(at);
    row.weight.bytes = decode_number(at);
    row.weight.objects = decode_number(at);
    row.weight.bytes_variance = real_of_number(decode_number(at));
    row.weight.objects_variance = real_of_number(decode_number(at));
    return row;
}

/* What follows a row's stack and change. */
static inline struct weight get_weight(struct decoder *in)
{
    struct weight weight;
    weight.bytes = get_number(in);
    weight.objects = get_number(in);
    weight.bytes_variance = get_real(in);
    weight.objects_variance = get_real(in);
    return weight;
}

/* Put the fields between these two calls, and hand the first one's result to the second. */
static inline uint8_t *record_begin(struct encoder *out, enum record_kind kind)
{
    put_number(out, kind);
    put_number(out, 0);
    return out->at;
}

static inline void record_end(struct encoder *out, uint8_t *fields)
{
    size_t size = out->at - fields, extra = 0;
    for (size_t rest = size >> 7; rest > 0; rest >>= 7)
        extra++;
    if (out->failed || (size_t)(out->end - out->at) < extra) {
        out->failed = true;
        return;
    }
    if (extra > 0)
        memmove(fields + extra, fields, size);
    out->at += extra;
    put_number(&(struct encoder){fields - 1, fields - 1 + NUMBER_MAX_SIZE, false}, size);
}

/* A whole RECORD_FACT, RECORD_TAG or RECORD_NOTE. */
static inline void put_pair(struct encoder *out, enum record_kind kind, struct span key,
                            struct span value)
{
    uint8_t *fields = record_begin(out, kind);
    put_text(out, key);
    put_text(out, value);
    record_end(out, fields);
}

struct record {
    uint64_t kind;
    struct decoder fields;
    struct span whole;
};

/* Returns false at the end, and also for half a record, which sets in->failed. */
static inline bool get_record(struct decoder *in, struct record *record)
{
    if (!has_more(in))
        return false;
    const uint8_t *start = in->at;
    record->kind = get_number(in);
    struct span fields = get_text(in);
    record->fields = decoder_of(fields.start, fields.size);
    record->whole = (struct span){(const char *)start, in->at - start};
    return !in->failed;
}

#endif
