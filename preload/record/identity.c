#include "preload/record/identity.h"

#include "format/beacon.h"
#include "format/extents.h"
#include "format/records.h"
#include "format/sizes.h"
#include "format/text.h"
#include "preload/base/sys.h"
#include "preload/host/command_line.h"
#include "preload/host/environment.h"
#include "preload/host/lineage.h"
#include "preload/host/settings.h"
#include "preload/host/tags.h"
#include "preload/stack/modules.h"

#include <sys/utsname.h>

enum { PROCESS_FACTS_ROOM = 512, COMMAND_LIMIT = 4096 };

static uint8_t records[IDENTITY_LIMIT];
static const void *extents;
static size_t size, shared_size, room;

static void add(enum record_kind kind, struct span key, struct span value)
{
    struct encoder out = encoder_of(records + size, room - size);
    put_pair(&out, kind, key, value);
    if (!out.failed)
        size = out.at - records;
}

static void add_fact(const char *key, const char *value)
{
    if (*value) /* a sandbox may keep it from us */
        add(RECORD_FACT, span_of(key), span_of(value));
}

static void add_number(const char *key, uint64_t value)
{
    char buffer[24];
    struct fixed_text text = fixed_text_in(buffer, sizeof buffer);
    append_number(&text, value);
    add_fact(key, buffer);
}

static void add_tag(const char *key, const char *value)
{
    add(RECORD_TAG, span_of(key), span_of(value));
}

static struct span trimmed(const char *start, const char *end)
{
    while (start < end && (unsigned char)*start <= ' ')
        start++;
    while (start < end && (unsigned char)end[-1] <= ' ')
        end--;
    return (struct span){start, end - start};
}

static void add_users_tags(void)
{
    for (const char *tag = settings.tags; *(tag += strspn(tag, ", "));) {
        const char *equals = tag + strcspn(tag, "="), *end = tag + strcspn(tag, ",");
        add(RECORD_TAG, trimmed(tag, equals), trimmed(equals + 1, end));
        tag = end;
    }
}

void identity_gather(const char *allocator)
{
    static char command[COMMAND_LIMIT];
    static struct utsname system;
    SYS(SYS_uname, &system);
    size = 0;
    room = IDENTITY_LIMIT - PROCESS_FACTS_ROOM;
    add_fact(FACT_PROGRAM, lineage.program);
    add_fact(FACT_EXECUTABLE, program_path());
    add(RECORD_FACT, span_of(FACT_COMMAND),
        (struct span){command, command_line_to_keep(host_arguments(), settings.keep_arguments,
                                                    command, sizeof command)});
    add_fact(FACT_HOST, system.nodename);
    add_fact(FACT_KERNEL, system.release);
    add_fact(FACT_ARCHITECTURE, system.machine);
    add_fact(FACT_ALLOCATOR, allocator);
    add_number(FACT_CPUS, sys_processors());
    add_number(FACT_INTERVAL, settings.interval);
    add_fact(FACT_SIZES, "classes");
    if (settings.lost_socket[0])
        add_fact(FACT_LOST, LOST_PENDING);

    if (*system.nodename)
        add_tag("host", system.nodename);
    tags_detect(host_arguments(), add_tag, hand_down);
    add_users_tags();
    shared_size = size;
    room = IDENTITY_LIMIT;
}

void identity_set_extents(const void *list)
{
    extents = list;
}

void identity_add_linked_allocator(const char *name)
{
    size = shared_size;
    add_fact(FACT_ALLOCATOR, name);
    add_fact(FACT_LINKED_ALLOCATOR, name);
    shared_size = size;
}

struct span identity_records(void)
{
    size = shared_size;
    add_fact(FACT_UNWINDER, settings.libunwind ? "libunwind" : "builtin");
    add_number(FACT_PID, lineage.pid);
    add_number(FACT_START, lineage.start_wall_us);
    add_number(FACT_EXTENTS, (uintptr_t)extents);
    if (lineage.parent_pid) {
        add_number(FACT_PARENT_PID, lineage.parent_pid);
        add_fact(FACT_PARENT_PROGRAM, lineage.parent_program);
    }
    return (struct span){(const char *)records, size};
}
