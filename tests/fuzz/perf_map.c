/* The maps of generated code. The reader finds them by name, so each is written under a sysroot. */
#include "report/symbols/perf_map.h"
#include "tests/fuzz/fuzz.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char root[] = "/tmp/heapprof-fuzz-XXXXXX";
static char *folder, *path;

static void remove_root(void)
{
    unlink(path);
    rmdir(folder);
    rmdir(root);
}

static void write_map(const uint8_t *data, size_t size)
{
    if (!path) {
        CHECK(mkdtemp(root));
        folder = xasprintf("%s/tmp", root);
        path = xasprintf("%s/perf-7.map", folder);
        CHECK(mkdir(folder, 0700) == 0 && atexit(remove_root) == 0);
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addresses[] = {0, 0x1008, 0x2008, 0x3008, UINT64_MAX};
    struct frame frames[COUNT_OF(addresses)];
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        frames[i] = (struct frame){.function = NONE};
    struct profile profile = {0};
    struct process *process = profile_add_process(&profile, "input", "heapprof");
    process->pid = 7;
    process->start = time(NULL);
    process->state = PROCESS_ENDED;

    write_map(data, size);
    perf_map_find(&profile, process, root, (struct addresses){addresses, COUNT_OF(addresses)},
                  frames);
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        CHECK(frames[i].function == NONE || frames[i].function < profile.functions.count);
    profile_free(&profile);
    return 0;
}
