/* Stands in for the rest of this folder on other processors than x86-64. */
#include "report/attach/attach.h"
#include "report/attach/plan.h"

#include <stddef.h>

bool attach_process(pid_t pid, const char *library, const char *folder,
                    struct attach_result *result, struct error *error)
{
    (void)library, (void)folder;
    return detach_process(pid, 0, result, error);
}

bool detach_process(pid_t pid, uint64_t family, struct attach_result *result, struct error *error)
{
    (void)pid, (void)family, (void)result;
    return fail_with_hint(error,
                          "Start the program with heapprof run, or try heapprof holders PID.",
                          "attaching works only on x86-64");
}

char *plan_for(const struct elf_file *file, struct error *error)
{
    (void)file;
    error_set(error, "it can be hooked only on x86-64");
    return NULL;
}
