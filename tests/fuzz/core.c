/* Core files. */
#include "tests/fuzz/holders.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("core", 0);
    CHECK(write(file, data, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct target target;
    struct error error;
    if (target_open_core(&target, path, &error))
        check_holders_of(&target);
    target_close(&target);
    close(file);
    return 0;
}
