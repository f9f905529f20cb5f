/* The reading of a script for the keys that it gives to its objects. */
#include "report/holders/v8/source.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct js_heap heap = {0};
    uint32_t key = js_add_name(&heap, "key", strlen("key"));
    read_source(&heap, "/app.js", (struct span){(const char *)data, size});
    unsigned authors = who_spells(&heap.spelling, owner_named(span_of("a")), key, BY_ANYONE);
    CHECK(authors == 0 || (authors == BY_PROGRAM && memmem(data, size, "key", strlen("key"))));
    js_heap_free(&heap);
    return 0;
}
