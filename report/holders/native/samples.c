/* What the library knows, if it is in the process: which stack allocated each sampled block. */
#include "format/beacon.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/holders/native/reading.h"
#include "report/input/input.h"
#include "report/input/running.h"
#include "report/profile/owner.h"
#include "report/symbols/addresses.h"

#include <sys/param.h>
#include <unistd.h>

enum { INITIALIZED_DATA = 16 << 10, MOST_SHARDS = 1024 };

static void read_struct(const struct image *image, uint64_t address, void *out, size_t size)
{
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = image_word(image, address + at);
        memcpy((char *)out + at, &word, sizeof word);
    }
}

static const struct loaded *find_beacon(const struct reading *reading, struct beacon *beacon)
{
    array_each(module, &reading->modules.all) {
        array_each(data, &module->data) {
            struct range start = {data->start, MIN(data->end, data->start + INITIALIZED_DATA)};
            for (struct words at = words_of(&reading->image, start); words_next(&at);) {
                if (at.value != BEACON_MAGIC)
                    continue;
                read_struct(&reading->image, at.address, beacon, sizeof *beacon);
                if (module_at(&reading->modules, (uintptr_t)beacon->first_shard) == module &&
                    beacon->shard_count <= MOST_SHARDS && beacon->shard_stride <= PAGE_BYTES)
                    return module;
            }
        }
    }
    return NULL;
}

static uint64_t shard_at(const struct beacon *beacon, size_t index)
{
    return (uintptr_t)beacon->first_shard + index * beacon->shard_stride;
}

static struct range array_range(const void *items, uint64_t count, size_t item_size)
{
    uint64_t start = MIN((uintptr_t)items, ADDRESS_LIMIT);
    return (struct range){start, start ? start + MIN(count, UINT32_MAX) * item_size : 0};
}

void want_samples(struct reading *reading)
{
    struct beacon beacon;
    if (!find_beacon(reading, &beacon))
        return;
    array_push(&reading->image.wanted,
               (struct range){shard_at(&beacon, 0), shard_at(&beacon, beacon.shard_count)});
    for (size_t i = 0; i < beacon.shard_count; i++) {
        struct shard shard;
        if (target_read(reading->target, shard_at(&beacon, i), &shard, sizeof shard))
            array_push(&reading->image.wanted,
                       array_range(shard.entries, shard.capacity, sizeof *shard.entries));
    }
}

static void read_entries(struct reading *reading, struct range entries)
{
    for (uint64_t at = entries.start; at < entries.end; at += sizeof(struct live_entry)) {
        const struct page *page = image_page(&reading->image, at);
        if (!page || !page->is_whole)
            return;
        struct live_entry entry;
        read_struct(&reading->image, at, &entry, sizeof entry);
        uint64_t address = ~entry.hidden_address;
        if (address >= ADDRESS_LIMIT || entry.bytes >= ADDRESS_LIMIT)
            continue;
        /* Its weights are its size and 1, each divided by its chance of being sampled. */
        bool is_exact = entry.objects == OBJECT_UNIT && entry.bytes_variance == 0;
        uint64_t size = entry.bytes * OBJECT_UNIT / MAX(entry.objects, OBJECT_UNIT);
        array_push(&reading->samples,
                   (struct live_sample){address, size, entry.bytes, entry.stack, is_exact});
    }
}

void read_samples(struct reading *reading)
{
    struct beacon beacon;
    const struct loaded *library = find_beacon(reading, &beacon);
    if (!library)
        return;
    array_push(&reading->ignored, (struct range){library->module.start, library->module.end});
    for (size_t i = 0; i < beacon.shard_count; i++) {
        struct shard shard;
        read_struct(&reading->image, shard_at(&beacon, i), &shard, sizeof shard);
        struct range entries = array_range(shard.entries, shard.capacity, sizeof *shard.entries);
        if (ranges_have(&reading->ignored, entries.start))
            continue;
        read_entries(reading, array_range(shard.entries, MIN(shard.last + 1ULL, shard.capacity),
                                          sizeof *shard.entries));
        array_push(&reading->ignored, entries);
        array_push(&reading->ignored,
                   array_range(shard.buckets, shard.bucket_count, sizeof *shard.buckets));
        ranges_normalize(&reading->ignored);
    }
    array_sort(&reading->samples, compare_addresses);
}

uint32_t block_of_sample(const struct reading *reading, const struct live_sample *sample)
{
    struct pointer pointer = {0};
    if (!follow(reading, sample->address, &pointer))
        return NO_BLOCK;
    struct block block = reading->heap.blocks.items[pointer.block];
    return block.kind != BLOCK_MAPPING && pointer.offset < block.size ? pointer.block : NO_BLOCK;
}

/* A core has only the recording's path. The file may have been moved along with the core. */
static char *recording_of_core(const struct target *target, const char *sysroot)
{
    array_each(mapping, &target->mappings) {
        if (!ends_with(mapping->path, FORMAT_SUFFIX))
            continue;
        char *paths[] = {xasprintf("%s%s", sysroot ?: "", mapping->path),
                         xasprintf("%.*s%s", (int)(file_name_of(target->name) - target->name),
                                   target->name, file_name_of(mapping->path))};
        bool is_beside = access(paths[0], R_OK) != 0;
        free(paths[!is_beside]);
        if (access(paths[is_beside], R_OK) == 0)
            return paths[is_beside];
        free(paths[is_beside]);
    }
    return NULL;
}

static bool load_recording(const struct reading *reading, const struct native_options *options,
                           struct profile *profile, struct error *error)
{
    const struct target *target = reading->target;
    char *path = target->proc_id ? recording_of_process(target->pid, error)
                                 : recording_of_core(target, options->symbols.sysroot);
    if (!path && !target->proc_id)
        error_set(error, "its recording was not found. Put that beside the core");
    bool loaded = path && read_input_file(profile, path, error);
    free(path);
    if (loaded) {
        struct symbolizer *symbolizer = symbolizer_new(&options->symbols);
        symbolize(symbolizer, profile);
        symbolizer_free(symbolizer);
    }
    progress_end();
    return loaded;
}

struct sampled_nodes name_samples(struct reading *reading, const struct native_options *options)
{
    struct sampled_nodes nodes = {0};
    struct profile profile = {0};
    struct view view = {0};
    struct error error = {0};
    struct selection selection = {.own = options->own, .not_own = options->not_own};
    if (reading->samples.count == 0)
        return nodes;
    if (!load_recording(reading, options, &profile, &error) ||
        !view_open(&view, &profile, &selection, &error))
        holders_note(reading->holders, "The allocating functions are not known: %s.",
                     error.message);
    const char **names = xcalloc(view.paths.count, sizeof *names);
    for (size_t i = 0; i < reading->samples.count && view.paths.count > 0; i++) {
        const struct live_sample *sample = &reading->samples.items[i];
        const struct process *process = &profile.processes.items[0];
        uint32_t node = block_of_sample(reading, sample);
        uint32_t stack = sample->stack < process->numbered_stacks.count
                             ? process->numbered_stacks.items[sample->stack]
                             : NONE;
        uint32_t path = stack == NONE ? NONE : view_path_of(&view, 0, stack);
        if (node == NO_BLOCK || path == NONE)
            continue;
        if (!names[path])
            names[path] =
                strings_add(&reading->holders->strings, step_label(&view, owner_step(&view, path)));
        array_push(&nodes,
                   (struct sampled_node){node, names[path], sample->bytes, sample->is_exact});
    }
    free(names);
    view_close(&view);
    profile_free(&profile);
    return nodes;
}
