/* The texts of /proc and of cgroups. Each is given to the parser of every source. */
#include "format/vitals.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size), path[128];
    struct vitals vitals = {0};
    for (unsigned source = 0; source < VITAL_SOURCE_COUNT; source++) {
        vitals_parse(source, text, &vitals);
        if (vitals_source_path(source, "/proc/self", text, path, sizeof path))
            CHECK(strnlen(path, sizeof path) < sizeof path);
    }
    CHECK(vitals.present >> VITAL_COUNT == 0);
    free(text);
    return 0;
}
