#include "report/input/formats/pprof_columns.h"

#include <strings.h>

double bytes_in_unit(const char *unit)
{
    static const char *const names[][3] = {
        {"bytes", "byte", "b"},
        {"kilobytes", "kilobyte", "kb"},
        {"megabytes", "megabyte", "mb"},
        {"gigabytes", "gigabyte", "gb"},
    };
    for (size_t power = 0; power < COUNT_OF(names); power++) {
        for (size_t i = 0; i < COUNT_OF(names[power]); i++) {
            if (strcasecmp(unit, names[power][i]) == 0)
                return 1 << 10 * power;
        }
    }
    return 0;
}

enum meaning { MEANS_NOTHING, MEANS_ALLOCATED, MEANS_LIVE };

/* The first word that a name holds decides. tcmalloc and Node's pprof module call the live heap
 * plain "space" and "objects", and early Go "size" and "allocations". */
static enum meaning meaning_of(const char *name)
{
    static const struct {
        const char *word;
        enum meaning meaning;
    } words[] = {
        {"inuse", MEANS_LIVE},      {"live", MEANS_LIVE},       {"retained", MEANS_LIVE},
        {"unreleased", MEANS_LIVE}, {"dealloc", MEANS_NOTHING}, {"free", MEANS_NOTHING},
        {"alloc", MEANS_ALLOCATED}, {"heap", MEANS_LIVE},       {"space", MEANS_LIVE},
        {"objects", MEANS_LIVE},    {"size", MEANS_LIVE},       {"mem", MEANS_LIVE},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasestr(name, words[i].word))
            return words[i].meaning;
    }
    return MEANS_NOTHING;
}

static struct column_pair find_pair(const struct column_name *columns, size_t count,
                                    enum meaning meaning)
{
    struct column_pair pair = {NONE, NONE, 0};
    for (size_t i = count; i-- > 0;) {
        if (meaning_of(columns[i].name) != meaning)
            continue;
        if (bytes_in_unit(columns[i].unit) > 0) {
            pair.bytes = i;
            pair.bytes_in_unit = bytes_in_unit(columns[i].unit);
        } else if (strcmp(columns[i].unit, "count") == 0) {
            pair.objects = i;
        }
    }
    /* Of just two columns, a count goes with the size whatever it is called. */
    if (count == 2 && pair.bytes != NONE && strcmp(columns[1 - pair.bytes].unit, "count") == 0)
        pair.objects = 1 - pair.bytes;
    return pair;
}

struct heap_columns find_heap_columns(const struct column_name *columns, size_t count)
{
    return (struct heap_columns){find_pair(columns, count, MEANS_ALLOCATED),
                                 find_pair(columns, count, MEANS_LIVE)};
}
