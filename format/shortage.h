/* A request for memory that could not be met: the fields of RECORD_SHORTAGE, in order. Of those in
 * one tick only the last is sure to be kept, so a program may fail as often as it likes. */
#ifndef FORMAT_SHORTAGE_H
#define FORMAT_SHORTAGE_H

#include "format/codec.h"

/* The numbers are part of the format: add at the end. */
enum shortage_kind {
    /* malloc, mmap or one of their relatives failed, because of: */
    SHORTAGE_REFUSED,       /* none of the next three */
    SHORTAGE_ADDRESS_SPACE, /* RLIMIT_AS */
    SHORTAGE_DATA,          /* RLIMIT_DATA */
    SHORTAGE_COMMIT,        /* the machine's CommitLimit, under vm.overcommit_memory = 2 */

    SHORTAGE_JS_HEAP,
    SHORTAGE_WORKER_HEAP,
    SHORTAGE_JS_OBJECT, /* an array, a string or a table would be larger than V8 can make one */

    /* The kinds of OutOfMemoryError. */
    SHORTAGE_JAVA_HEAP,
    SHORTAGE_GC_OVERHEAD,
    SHORTAGE_JAVA_ARRAY, /* it would be longer than an array can be */
    SHORTAGE_METASPACE,
    SHORTAGE_CLASS_SPACE,
    SHORTAGE_DIRECT_BUFFERS,
    SHORTAGE_JAVA_THREAD,
    SHORTAGE_JAVA_OTHER, /* thrown by a library, or by the JDK for its native memory */

    SHORTAGE_KIND_COUNT
};

/* Sizes are bytes, and 0 if unknown. */
struct shortage_record {
    uint64_t time_us;
    uint64_t kind;
    uint64_t stack; /* of the request, or 0 */
    uint64_t asked;
    uint64_t limit, used; /* the second is what counted against the first */
    uint64_t number;      /* from 1, among all of the process's */
    uint64_t allocated;   /* by the process so far, on all heaps */
};

static inline void put_shortage(struct encoder *out, const struct shortage_record *shortage)
{
    put_number(out, shortage->time_us);
    put_number(out, shortage->kind);
    put_number(out, shortage->stack);
    put_number(out, shortage->asked);
    put_number(out, shortage->limit);
    put_number(out, shortage->used);
    put_number(out, shortage->number);
    put_number(out, shortage->allocated);
}

static inline struct shortage_record get_shortage(struct decoder *in)
{
    struct shortage_record shortage;
    shortage.time_us = get_number(in);
    shortage.kind = get_number(in);
    shortage.stack = get_number(in);
    shortage.asked = get_number(in);
    shortage.limit = get_number(in);
    shortage.used = get_number(in);
    shortage.number = get_number(in);
    shortage.allocated = get_number(in);
    return shortage;
}

#endif
