/* Suppression files, and the matching of their patterns. */
#include "report/analysis/growth/suppressions.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("suppressions", 0);
    CHECK(file >= 0 && write(file, data, size) == (ssize_t)size);
    char *path = xasprintf("/proc/self/fd/%d", file), *text = as_text(data, size);
    struct suppressions suppressions = {0};
    struct error error;
    if (suppressions_read(&suppressions, path, &error)) {
        array_each(pattern, &suppressions.patterns) {
            pattern_matches(*pattern, "ns::Cache<int>::grow");
            pattern_matches(*pattern, text);
        }
    }
    suppressions_free(&suppressions);
    free(text);
    free(path);
    close(file);
    return 0;
}
