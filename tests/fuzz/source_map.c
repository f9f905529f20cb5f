/* Source maps. Whatever is accepted must be in order, and each segment must be found again. */
#include "report/symbols/source_map.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xasprintf("%.*s", (int)size, (const char *)data);
    struct source_map map = {0};
    struct error error = {0};
    if (source_map_parse(&map, text, "input", &error)) {
        array_each(segment, &map.segments) {
            const struct segment *found = source_map_find(&map, segment->line, segment->column);
            CHECK(found >= segment && found->line == segment->line &&
                  found->column == segment->column);
        }
    }
    source_map_free(&map);
    free(text);
    return 0;
}
