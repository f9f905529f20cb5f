#include "report/analysis/findings/holders_command.h"

#include "report/input/running.h"

char *holders_command_for(const struct view *view, uint32_t process, enum heap heap)
{
    long pid = heap == HEAP_MALLOC ? running_pid(view_process(view, process)) : 0;
    return pid ? xasprintf("heapprof holders %ld", pid) : NULL;
}
