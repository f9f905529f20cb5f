#include "report/commands/reload.h"

#include "report/base/terminal.h"
#include "report/symbols/signature.h"

/* For so many seconds after its end, a process keeps the readings that were taken of it. */
static const double READINGS_KEPT = 3600;

/* After listing the inputs unasked, it waits so many times as long. */
static const double LISTING_REST = 1000;

bool reloader_open(struct reloader *reloader, const struct invocation *invocation,
                   struct error *error)
{
    *reloader = (struct reloader){.symbolizer = symbolizer_new(&invocation->symbols)};
    return watch_inputs(&reloader->inputs, invocation->operands, error);
}

void reloader_close(struct reloader *reloader)
{
    input_cache_take_back(&reloader->profile);
    input_cache_free(&reloader->cache);
    watched_inputs_free(&reloader->inputs);
    symbolizer_free(reloader->symbolizer);
    observers_free(&reloader->observers);
}

/* The files that may have a writer. */
static void list_unfinished(struct reloader *reloader, struct input_files *files)
{
    double began = processor_seconds();
    list_watched(&reloader->inputs, files);
    size_t count = 0;
    array_each(file, &files->files) {
        if (input_cache_has_final(&reloader->cache, file->path))
            free(file->path);
        else
            files->files.items[count++] = *file;
    }
    files->files.count = count;
    reloader->listing_due = monotonic_seconds() + LISTING_REST * (processor_seconds() - began);
}

void reloader_look(struct reloader *reloader)
{
    if (reloader->inputs.has_pipe || monotonic_seconds() < reloader->observers.rest_until)
        return;
    struct input_files files = {0};
    if (monotonic_seconds() >= reloader->listing_due)
        list_unfinished(reloader, &files);
    observers_look(&reloader->observers, &files);
    observers_forget_ended(&reloader->observers, READINGS_KEPT);
    input_files_free(&files);
}

bool reload_profile(struct reloader *reloader, struct error *error)
{
    struct input_cache *cache = &reloader->cache;
    input_cache_take_back(&reloader->profile);
    bool read = input_cache_update(cache, &reloader->inputs, error);
    if (reloader->named_version != cache->version) {
        symbolize(reloader->symbolizer, &cache->profile);
        warn_of_unseen_allocators(&cache->profile);
    }
    reloader->named_version = cache->version;
    input_cache_lend(cache, &reloader->profile);
    array_each(process, &reloader->profile.processes)
        observers_complete(&reloader->observers, process);
    observers_forget_ended(&reloader->observers, READINGS_KEPT);
    return read;
}
