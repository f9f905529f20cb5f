#include "report/analysis/findings/holders_command.h"

#include "report/input/running.h"

char *holders_command_for(const struct view *view, uint32_t process, enum heap heap)
{
    long pid = holders_can_read(heap) ? running_pid(view_process(view, process)) : 0;
    return pid ? xasprintf("heapprof holders %ld", pid) : NULL;
}

bool holders_can_read(enum heap heap)
{
    return heap == HEAP_MALLOC || heap == HEAP_JS || heap == HEAP_JAVA;
}

void drop_holders_advice(char *fix)
{
    char *advice = strstr(fix, HOLDERS_ADVICE);
    if (advice)
        *advice = '\0';
}
