#include "report/commands/reload.h"

#include "report/base/terminal.h"

/* For so many seconds after its end, a process keeps the readings that were taken of it. */
static const double READINGS_KEPT = 3600;

bool reloader_open(struct reloader *reloader, const struct invocation *invocation,
                   struct error *error)
{
    *reloader = (struct reloader){.symbolizer = symbolizer_new(&invocation->symbols)};
    return watch_inputs(&reloader->inputs, invocation->operands, error);
}

void reloader_close(struct reloader *reloader)
{
    watched_inputs_free(&reloader->inputs);
    symbolizer_free(reloader->symbolizer);
    observers_free(&reloader->observers);
}

void reloader_look(struct reloader *reloader)
{
    if (reloader->inputs.has_pipe || monotonic_seconds() < reloader->observers.rest_until)
        return;
    struct input_files files = {0};
    list_watched(&reloader->inputs, &files);
    observers_look(&reloader->observers, &files);
    observers_forget_ended(&reloader->observers, READINGS_KEPT);
    input_files_free(&files);
}

bool reload_profile(struct reloader *reloader, struct profile *profile, struct error *error)
{
    if (!read_inputs(profile, reloader->inputs.paths.items, reloader->inputs.paths.count, error))
        return false;
    array_each(process, &profile->processes)
        observers_complete(&reloader->observers, process);
    observers_forget_ended(&reloader->observers, READINGS_KEPT);
    symbolize(reloader->symbolizer, profile);
    return true;
}
