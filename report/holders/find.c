#include "report/holders/find.h"

#include "report/base/progress.h"
#include "report/holders/jvm/jvm.h"
#include "report/holders/v8/v8.h"
#include "report/input/running.h"

#include <limits.h>
#include <unistd.h>

/* Returns 0 for a path. */
static long pid_of(const char *input)
{
    char *end;
    long pid = strtol(input, &end, 10);
    return !*end && pid > 0 && pid <= INT_MAX && access(input, F_OK) != 0 ? wrapped_pid(pid) : 0;
}

static bool find_in_target(struct holders *holders, enum heap *heap, struct target *target,
                           const struct holders_request *request, struct error *error)
{
    if (!request->native_only && runs_v8(target, &request->options)) {
        *heap = HEAP_JS;
        return find_v8_holders(holders, target, &request->options, error);
    }
    *heap = HEAP_MALLOC;
    if (!request->native_only && has_jvm(target))
        holders_note(holders, "This is a JVM, whose Java objects cannot be read from a core. Give "
                              "the running process, or a .hprof file.");
    return find_native_holders(holders, target, &request->options, error);
}

bool find_holders(struct holders *holders, enum heap *heap, const struct holders_request *request,
                  struct error *error)
{
    PROGRESS("Finding holders");
    long pid = request->pid ?: pid_of(request->input);
    if (pid ? !request->native_only && runs_jvm(pid) : is_hprof(request->input)) {
        *heap = HEAP_JAVA;
        return pid ? find_jvm_holders(holders, pid, request->dump_folder, &request->options, error)
                   : find_hprof_holders(holders, request->input, error);
    }
    if (!pid && is_heap_snapshot(request->input)) {
        *heap = HEAP_JS;
        return find_snapshot_holders(holders, request->input, error);
    }
    struct target target = {0};
    bool done = (pid ? target_open_process(&target, pid, error)
                     : target_open_core(&target, request->input, error)) &&
                find_in_target(holders, heap, &target, request, error);
    target_close(&target);
    return done;
}
