/* V8's heap snapshots. */
#include "report/holders/v8/v8.h"
#include "tests/fuzz/holders.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("snapshot", 0);
    CHECK(write(file, data, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct holders holders = {0};
    struct error error;
    if (find_snapshot_holders(&holders, path, &error))
        check_holders(&holders);
    holders_free(&holders);
    close(file);
    return 0;
}
