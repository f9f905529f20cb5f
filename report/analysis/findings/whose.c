#include "report/analysis/findings/whose.h"

#include "report/analysis/findings/inquiry.h"

char *leak_whose(const struct view *view, const struct leaks *leaks, const struct leak *leak)
{
    size_t all = leaks->run_count + leaks->short_run_count;
    if (all < 2)
        return NULL;
    char *process = describe_process(view_process(view, leak->process));
    char *restarts =
        xasprintf(", with %zu restart%s", leak->restarts, leak->restarts == 1 ? "" : "s");
    char *whose =
        xasprintf("%s%s%s (%zu of %zu processes%s)", leak->process_count > 1 ? "most in " : "",
                  process, leak->has_ended ? ", ended" : "", leak->process_count, all,
                  leak->restarts > 0 ? restarts : "");
    free(restarts);
    free(process);
    return whose;
}
