/* Which direct buffers own native memory. */
#include "report/holders/jvm/groups.h"
#include "report/holders/jvm/references.h"

enum { HOLDS_SEARCHED = 8 };

static bool is_held_by_netty(const struct java_dump *dump, const struct groups *groups,
                             uint32_t object)
{
    uint32_t at = groups->all.items[groups->of_objects[object]].hold;
    for (int i = 0; at && i < HOLDS_SEARCHED; at = groups->holds.items[at].previous, i++) {
        uint32_t class = dump->fields.items[groups->holds.items[at].field].class;
        if (class != NO_CLASS && strstr(dump->classes.items[class].name, ".netty"))
            return true;
    }
    return false;
}

/* A slice has its original for an attachment, and a mapped file has a descriptor. A cleaner that
 * has run is linked to itself. A buffer with no cleaner is a window on any memory, such as the
 * JDK's own mapped modules; but Netty makes its own so, and frees them itself. */
static bool may_own(const struct java_dump *dump, const struct groups *groups,
                    const struct numbers *buffer)
{
    uint32_t object = buffer->object, cleaner = field_target(dump, object, "cleaner");
    if (level_of(dump, object) == LEVEL_NONE || buffer->int_value == 0 ||
        field_target(dump, object, "att") != NO_OBJECT ||
        field_target(dump, object, "fd") != NO_OBJECT)
        return false;
    return cleaner == NO_OBJECT ? is_held_by_netty(dump, groups, object)
                                : field_target(dump, cleaner, "next") != cleaner;
}

static int compare_buffers(const void *a, const void *b)
{
    const struct numbers *left = a, *right = b;
    if (left->long_value != right->long_value)
        return left->long_value < right->long_value ? -1 : 1;
    return (left->int_value < right->int_value) - (left->int_value > right->int_value);
}

/* Netty can wrap the same memory more than once. */
void keep_owning_buffers(struct java_dump *dump, const struct groups *groups)
{
    array_sort(&dump->buffers, compare_buffers);
    size_t kept = 0;
    uint64_t end = 0;
    array_each(buffer, &dump->buffers) {
        if (buffer->long_value < end || !may_own(dump, groups, buffer))
            continue;
        end = buffer->long_value + buffer->int_value;
        dump->buffers.items[kept++] = *buffer;
    }
    dump->buffers.count = kept;
}
