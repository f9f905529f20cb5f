#include "report/input/identity.h"

#include "format/extents.h"
#include "format/layout.h"
#include "format/records.h"
#include "report/base/memory.h"
#include "report/profile/keys.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t number_in(struct span span)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%.*s", (int)span.size, span.start);
    return strtoull(digits, NULL, 10);
}

static bool read_facts(struct decoder records, struct identity *identity)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    bool from_here = false;
    for (struct record record; get_record(&records, &record);) {
        struct span key = get_text(&record.fields), value = get_text(&record.fields);
        if (record.kind != RECORD_FACT)
            continue;
        if (span_is(key, FACT_SNAPSHOT))
            return false;
        if (span_is(key, FACT_HOST))
            from_here = span_is(value, host);
        else if (span_is(key, FACT_PID))
            identity->pid = (long)number_in(value);
        else if (span_is(key, FACT_PARENT_PID))
            identity->parent_pid = (long)number_in(value);
        else if (span_is(key, FACT_START))
            identity->start_us = number_in(value);
        else if (span_is(key, FACT_EXTENTS))
            identity->extents = number_in(value);
    }
    return from_here;
}

bool read_identity(int file, struct identity *identity)
{
    struct file_header header;
    *identity = (struct identity){0};
    if (pread(file, &header, sizeof header, 0) != sizeof header || header.major != FORMAT_MAJOR ||
        memcmp(header.magic, FORMAT_MAGIC, sizeof header.magic) != 0 ||
        header.identity_size > BLOCK_RAW_LIMIT)
        return false;
    char *records = xcalloc(header.identity_size + 1, 1);
    bool from_here =
        pread(file, records, header.identity_size, sizeof header) == header.identity_size &&
        read_facts(decoder_of(records, header.identity_size), identity);
    free(records);
    return from_here;
}
