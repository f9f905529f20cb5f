/* Any bytes, through gzip and the telling of formats. What can be read must come back from pprof.
 */
#include "report/input/import.h"
#include "report/output/export/pprof.h"
#include "tests/fuzz/fuzz.h"

static void export_and_read_back(const struct profile *profile)
{
    struct view view;
    struct error error;
    if (!view_open(&view, profile, &(struct selection){0}, &error))
        return;
    size_t size;
    uint8_t *bytes = pprof_encode(
        &view, &(struct pprof_options){.for_series = true, .limits = {400, 4, 3, 2}}, &size);
    struct profile copy = {0};
    CHECK(import_bytes(&copy, "export", bytes, size, &error));
    CHECK(copy.stacks.count <= 4);
    profile_free(&copy);
    free(bytes);
    view_close(&view);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile = {0};
    struct error error;
    if (import_bytes(&profile, "input", data, size, &error))
        export_and_read_back(&profile);
    else
        CHECK(profile.processes.count == 0);
    check_profile(&profile);
    profile_free(&profile);
    return 0;
}
