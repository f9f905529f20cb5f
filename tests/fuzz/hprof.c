#include "report/holders/jvm/jvm.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("dump", 0);
    CHECK(write(file, data, size) == (ssize_t)size);
    char *path = xasprintf("/proc/self/fd/%d", file);
    struct holders holders = {0};
    struct error error = {0};
    bool done = find_hprof_holders(&holders, path, &error);
    CHECK(done == (error.message[0] == '\0'));
    CHECK(!done || holders.all.items[LOST_HOLDER].retained == 0);
    holders_free(&holders);
    free(path);
    close(file);
    return 0;
}
