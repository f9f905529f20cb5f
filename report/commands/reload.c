#include "report/commands/reload.h"

#include "report/input/outside.h"

bool reloader_open(struct reloader *reloader, const struct invocation *invocation,
                   struct error *error)
{
    *reloader = (struct reloader){.symbolizer = symbolizer_new(&invocation->symbols)};
    return watch_inputs(&reloader->inputs, invocation->operands, error);
}

static void readings_free(struct outside_readings *readings)
{
    map_free(&readings->paths);
    array_free(&readings->vitals);
}

void reloader_close(struct reloader *reloader)
{
    watched_inputs_free(&reloader->inputs);
    symbolizer_free(reloader->symbolizer);
    readings_free(&reloader->last);
}

static void freshen_running(struct outside_readings *last, struct profile *profile)
{
    struct outside_readings now = {0};
    array_each(process, &profile->processes) {
        if (process->state != PROCESS_RUNNING)
            continue;
        size_t size = strlen(process->path);
        uint32_t index = map_find(&last->paths, process->path, size);
        struct vitals reading =
            index == MAP_ABSENT ? (struct vitals){0} : last->vitals.items[index];
        freshen_vitals(process, &reading);
        bool added;
        map_intern(&now.paths, process->path, size, &added);
        if (added)
            array_push(&now.vitals, reading);
    }
    readings_free(last);
    *last = now;
}

bool reload_profile(struct reloader *reloader, struct profile *profile, struct error *error)
{
    if (!read_inputs(profile, reloader->inputs.paths.items, reloader->inputs.paths.count, error))
        return false;
    freshen_running(&reloader->last, profile);
    symbolize(reloader->symbolizer, profile);
    return true;
}
