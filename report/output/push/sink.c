#include "report/output/push/sink.h"

#include "report/base/text.h"

const char *pushed_service(const struct push_settings *settings, const struct process *process)
{
    const char *name = settings->service ?: process_tag(process, "service");
    if (name && *name)
        return name;
    return *process->program ? process->program : file_name_of(process->path);
}
