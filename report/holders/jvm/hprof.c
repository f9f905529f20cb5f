#include "report/holders/jvm/hprof.h"

#include "report/base/memory.h"
#include "report/base/progress.h"
#include "report/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { TIME_SIZE = 8, RECORD_TIME_SIZE = 4 };

void hprof_damaged(struct hprof *in, const char *cause)
{
    if (!in->has_failed)
        error_set(in->error, "%s is damaged: %s, near byte %s", in->name, cause,
                  format_count((double)(in->passed + in->at)).text);
    in->has_failed = true;
}

void hprof_cut_short(struct hprof *in)
{
    if (!in->has_failed) {
        error_set(in->error, "%s is cut short: it ends after %s, before the heap does", in->name,
                  format_bytes((double)in->file_size).text);
        error_hint(in->error, "The JVM may still be writing it. Or it was killed meanwhile, or the "
                              "disk was full, or a copy stopped early.");
    }
    in->has_failed = true;
}

/* Returns whether the buffer then holds `size` bytes. */
static bool fill(struct hprof *in, size_t size)
{
    memmove(in->buffer, in->buffer + in->at, in->end - in->at);
    in->passed += in->at;
    in->end -= in->at;
    in->at = 0;
    if (in->has_failed)
        return false;
    int got = gzread(in->file, in->buffer + in->end, HPROF_BUFFER_SIZE - in->end), status;
    in->end += MAX(got, 0);
    gzerror(in->file, &status);
    if (status == Z_ERRNO) {
        error_set(in->error, "%s: %s", in->name, strerror(errno));
        in->has_failed = true;
    } else if (status == Z_BUF_ERROR) {
        hprof_cut_short(in);
    } else if (status != Z_OK) {
        hprof_damaged(in, "it cannot be decompressed");
    }
    progress_at(gzoffset(in->file), in->file_size);
    return in->end >= size;
}

void hprof_refill(struct hprof *in, size_t size)
{
    if (fill(in, size))
        return;
    hprof_cut_short(in);
    memset(in->buffer, 0, size);
    in->end = size;
}

void hprof_skip(struct hprof *in, uint64_t size)
{
    if (size > hprof_left_in_record(in))
        hprof_damaged(in, "an entry is longer than its record");
    while (size > in->end - in->at && !in->has_failed) {
        size -= in->end - in->at;
        in->at = in->end;
        hprof_refill(in, 1);
    }
    in->at += in->has_failed ? 0 : size;
}

unsigned hprof_type_size(struct hprof *in, unsigned type)
{
    if (type == HPROF_OBJECT)
        return in->id_size;
    if (type >= HPROF_BOOLEAN && type < HPROF_TYPE_COUNT)
        return 1 << type % 4;
    hprof_damaged(in, "a value has an unknown type");
    return 1;
}

bool hprof_open(struct hprof *in, int descriptor, const char *name, struct error *error)
{
    *in = (struct hprof){.name = name, .error = error};
    off_t size = lseek(descriptor, 0, SEEK_END);
    int copy = size < 0 || lseek(descriptor, 0, SEEK_SET) != 0
                   ? -1
                   : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return fail(error, "%s: %s", name, strerror(errno));
    in->file_size = size;
    in->file = or_die(gzdopen(copy, "r"));
    gzbuffer(in->file, HPROF_BUFFER_SIZE / 8);
    in->buffer = xcalloc(HPROF_BUFFER_SIZE, 1);

    /* The magic is followed by one more digit and a zero. */
    if (memcmp(hprof_take(in, strlen(HPROF_MAGIC) + 2), HPROF_MAGIC, strlen(HPROF_MAGIC)) != 0)
        hprof_damaged(in, "it does not begin as a heap dump does");
    in->id_size = hprof_number(in, 4);
    if (in->id_size != 4 && in->id_size != 8)
        hprof_damaged(in, "its addresses have neither 4 nor 8 bytes");
    hprof_take(in, TIME_SIZE);
    in->record_end = in->passed + in->at;
    return !in->has_failed;
}

void hprof_close(struct hprof *in)
{
    if (in->file)
        gzclose(in->file);
    free(in->buffer);
}

bool hprof_next_record(struct hprof *in, enum hprof_record *tag)
{
    if (in->passed + in->at > in->record_end)
        hprof_damaged(in, "an entry is longer than its record");
    hprof_skip(in, hprof_left_in_record(in));
    if (in->has_failed || (in->at == in->end && !fill(in, 1)))
        return false;
    *tag = hprof_number(in, 1);
    hprof_take(in, RECORD_TIME_SIZE);
    uint64_t length = hprof_number(in, 4);
    in->record_end = in->passed + in->at + length;
    return !in->has_failed;
}
