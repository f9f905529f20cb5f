#include "report/input/cache.h"

#include "report/base/progress.h"
#include "report/base/terminal.h"
#include "report/input/recording.h"
#include "report/input/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

/* Nothing is ever taken out of a profile. So it starts afresh once it has read so many times what
 * the files now hold, and the spare bytes. */
enum { MOST_TURNOVER = 8, SPARE_BYTES = 16 << 20 };

/* In seconds. File systems' clocks tick slowly, so a file this young can change without a trace. */
static const double SETTLING_TIME = 2;

/* What tells one state of a file from the next. */
struct stamp {
    uint64_t inode, size;
    struct timespec changed;
    /* Stores through a mapping leave the times alone, but each is published here. */
    struct file_header header;
    uint64_t has_writer;
};

struct cached_file {
    struct stamp stamp;
    bool is_settled; /* the stamp will show the next change */
    bool is_read;    /* its process is not blank */
    bool from_folder;
    bool is_merged;         /* its ticks were, so it is too large to keep a replay of */
    struct replay *replay;  /* while it is being written */
    struct warning failure; /* of the last attempt; the message is NULL if that worked */
    ARRAY(struct warning) warnings;
};

static struct stamp stamp_of(const char *path, bool may_have_writer)
{
    struct stamp stamp = {0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return stamp;
    stamp =
        (struct stamp){.inode = status.st_ino, .size = status.st_size, .changed = status.st_ctim};
    int file = may_have_writer ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0)
        return stamp;
    stamp.has_writer =
        writer_is_alive(file) && pread(file, &stamp.header, sizeof stamp.header, 0) >= 0;
    close(file);
    return stamp;
}

static bool is_young(const struct stamp *stamp)
{
    return fabs(wall_seconds() - (double)stamp->changed.tv_sec) < SETTLING_TIME;
}

static bool is_unchanged(const struct cached_file *file, const char *path)
{
    struct stamp now = stamp_of(path, file->stamp.has_writer);
    return file->is_settled && memcmp(&now, &file->stamp, sizeof now) == 0;
}

bool input_cache_has_final(const struct input_cache *cache, const char *path)
{
    uint32_t index = map_find(&cache->paths, path, strlen(path));
    return index != MAP_ABSENT && !cache->files.items[index].stamp.has_writer &&
           is_unchanged(&cache->files.items[index], path);
}

static void clear_warnings(struct profile *profile)
{
    profile->warnings.count = 0;
    map_free(&profile->warning_index);
}

static void drop_replay(struct cached_file *file)
{
    replay_free(file->replay);
    file->replay = NULL;
}

static void blank(struct input_cache *cache, uint32_t index)
{
    struct process *process = &cache->profile.processes.items[index];
    process_free(process);
    drop_replay(&cache->files.items[index]);
    process->state = PROCESS_ENDED;
    cache->files.items[index].is_read = false;
    cache->files.items[index].warnings.count = 0;
}

static bool resume_recording(struct profile *profile, const char *path, struct replay *replay,
                             struct error *error)
{
    struct source source = {
        .path = path, .file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), .replay = replay};
    if (source.file < 0)
        return fail(error, "%s: %s", path, strerror(errno));
    bool done = read_recording(profile, &source, error);
    close(source.file);
    return done;
}

/* A file keeps its place among the processes, by which the addresses of generated code are known.
 */
static bool read_in_place(struct profile *profile, uint32_t index, const char *path,
                          struct replay *replay, struct error *error)
{
    size_t count = profile->processes.count;
    struct process earlier = profile->processes.items[index];
    profile->processes.count = index;
    bool done = replay ? resume_recording(profile, path, replay, error)
                       : read_input_file(profile, path, error);
    profile->processes.count = count;
    if (done)
        process_free(&earlier);
    else
        profile->processes.items[index] = earlier;
    return done;
}

static void read_anew(struct input_cache *cache, uint32_t index, const char *path)
{
    struct profile *profile = &cache->profile;
    struct cached_file *file = &cache->files.items[index];
    struct error error = {0};
    file->stamp = stamp_of(path, true);
    file->is_settled = file->stamp.has_writer || !is_young(&file->stamp);
    file->failure = (struct warning){0};
    cache->version++;
    clear_warnings(profile);
    bool resumes = !file->is_merged && memcmp(file->stamp.header.magic, FORMAT_MAGIC,
                                              sizeof file->stamp.header.magic) == 0;
    if (resumes && !file->replay)
        file->replay = replay_new();
    bool done = read_in_place(profile, index, path, resumes ? file->replay : NULL, &error);
    cache->bytes_read += resumes ? replay_decoded(file->replay) : file->stamp.size;
    if (done) {
        if (!resumes)
            drop_replay(file);
        file->is_merged =
            fit_budget(profile, &profile->processes.items[index], cache->listed.count);
        file->is_read = true;
        file->warnings.count = 0;
        array_each(warning, &profile->warnings)
            array_push(&file->warnings, *warning);
        return;
    }
    file->failure = (struct warning){strings_add(&profile->strings, error.message),
                                     strings_add(&profile->strings, error.hint)};
    file->is_settled &= !file->stamp.has_writer;
    if (file->from_folder || resumes)
        blank(cache, index);
}

static uint32_t place_of(struct input_cache *cache, const char *path)
{
    bool added;
    uint32_t index = map_intern(&cache->paths, path, strlen(path), &added);
    if (added) {
        array_push(&cache->files, (struct cached_file){0});
        profile_add_process(&cache->profile, path, "")->state = PROCESS_ENDED;
    }
    return index;
}

static const char *path_of(const struct input_cache *cache, uint32_t index)
{
    return cache->paths.keys.items[index].bytes;
}

static void take_listing(struct input_cache *cache, const struct input_files *list)
{
    __auto_type earlier = cache->listed;
    memset(&cache->listed, 0, sizeof cache->listed);
    array_each(input, &list->files) {
        array_push(&cache->listed, place_of(cache, input->path));
        cache->files.items[*array_last(&cache->listed)].from_folder = input->from_folder;
    }
    bool *is_there = xcalloc(cache->files.count, sizeof *is_there);
    array_each(index, &cache->listed)
        is_there[*index] = true;
    array_each(index, &earlier) {
        if (is_there[*index])
            continue;
        blank(cache, *index);
        cache->files.items[*index].is_settled = false;
        cache->version++;
    }
    free(is_there);
    array_free(&earlier);
}

/* Not while a named file is missing, which could not be read again. */
static void forget_if_wasteful(struct input_cache *cache)
{
    uint64_t size = 0, version = cache->version;
    array_each(index, &cache->listed) {
        const struct cached_file *file = &cache->files.items[*index];
        if (file->failure.message && !file->from_folder)
            return;
        size += file->stamp.size;
    }
    if (cache->bytes_read > MOST_TURNOVER * size + SPARE_BYTES) {
        input_cache_free(cache);
        cache->version = version + 1;
    }
}

/* Such as a log that lies among the profiles. */
static bool is_stray(const struct cached_file *file, const char *path)
{
    return file->from_folder && file->failure.message && !is_named_like_a_profile(path);
}

static bool is_due(const struct cached_file *file, const char *path)
{
    if (is_unchanged(file, path))
        return false;
    struct stamp now = stamp_of(path, false);
    return !is_stray(file, path) || !is_young(&now);
}

bool input_cache_update(struct input_cache *cache, const struct watched_inputs *inputs,
                        struct error *error)
{
    PROGRESS("Reading");
    forget_if_wasteful(cache);
    struct input_files list = {0};
    input_files_free(&cache->passed_over);
    list_watched_profiles(inputs, &list, &cache->passed_over);
    take_listing(cache, &list);
    input_files_free(&list);
    bool done = true;
    array_each(index, &cache->listed) {
        const struct cached_file *file = &cache->files.items[*index];
        const char *path = path_of(cache, *index);
        if (is_due(file, path))
            read_anew(cache, *index, path);
        progress_at(index - cache->listed.items, cache->listed.count > 1 ? cache->listed.count : 0);
        if (done && file->failure.message && !file->from_folder)
            done = fail_with_hint(error, file->failure.hint, "%s", file->failure.message);
    }
    clear_warnings(&cache->profile);
    return done;
}

static void warn_of_file(struct input_cache *cache, uint32_t index)
{
    const struct cached_file *file = &cache->files.items[index];
    array_each(warning, &file->warnings)
        profile_warn(&cache->profile, warning->hint, "%s", warning->message);
    /* A brief process takes its file away as it ends. */
    if (file->failure.message && file->from_folder && !is_stray(file, path_of(cache, index)) &&
        access(path_of(cache, index), F_OK) == 0)
        profile_warn(&cache->profile, FILE_LEFT_OUT, "%s", file->failure.message);
}

/* Why a file that nobody named would keep the others from being shown together; or NULL. */
static const char *misfit(const struct process *process, bool any_has_bytes, bool any_lacks_alloc)
{
    if (process->unitless && any_has_bytes && strcmp(process->format, "folded") != 0)
        return "does not count bytes, as other files do";
    if (any_lacks_alloc && !(process->has & HAS_LIVE))
        return "holds only what was allocated, and other files only what was live";
    return NULL;
}

static void choose_processes(struct input_cache *cache, struct profile *lent)
{
    const struct process *processes = cache->profile.processes.items;
    bool any_has_bytes = false, any_lacks_alloc = false;
    array_each(index, &cache->listed) {
        if (cache->files.items[*index].is_read && !processes[*index].unitless) {
            any_has_bytes = true;
            any_lacks_alloc |= !(processes[*index].has & HAS_ALLOC);
        }
    }
    array_each(index, &cache->listed) {
        const struct cached_file *file = &cache->files.items[*index];
        const char *reason = file->is_read && file->from_folder
                                 ? misfit(&processes[*index], any_has_bytes, any_lacks_alloc)
                                 : NULL;
        warn_of_file(cache, *index);
        if (reason)
            profile_warn(&cache->profile, FILE_LEFT_OUT, "%s: %s", path_of(cache, *index), reason);
        else if (file->is_read)
            array_push(&lent->processes, processes[*index]);
    }
}

static bool is_listed(const struct input_cache *cache, const char *path)
{
    uint32_t index = map_find(&cache->paths, path, strlen(path));
    return index != MAP_ABSENT && cache->files.items[index].is_read;
}

static void warn_of_passed_over(struct input_cache *cache)
{
    const char *first = NULL;
    size_t count = 0;
    array_each(file, &cache->passed_over.files) {
        if (is_named_like_a_profile(file->path) && !is_listed(cache, file->path) && count++ == 0)
            first = file->path;
    }
    if (count > 0)
        profile_warn(&cache->profile, "To see other profilers' files beside recordings, name them.",
                     "%s%s: left out, as the folder has recordings", first,
                     count > 1 ? " and others" : "");
}

static void keep_warnings(struct input_cache *cache)
{
    if (cache->warned_version != cache->version) {
        cache->warnings.count = 0;
        array_each(warning, &cache->profile.warnings)
            array_push(&cache->warnings, *warning);
    }
    cache->warned_version = cache->version;
    clear_warnings(&cache->profile);
}

void input_cache_lend(struct input_cache *cache, struct profile *lent)
{
    struct profile *profile = &cache->profile, chosen = {0};
    keep_warnings(cache);
    choose_processes(cache, &chosen);
    uint32_t *originals = find_duplicates(profile, chosen.processes.items, chosen.processes.count);
    warn_of_passed_over(cache);
    array_each(warning, &cache->warnings)
        profile_warn(profile, warning->hint, "%s", warning->message);

    *lent = *profile;
    memset(&lent->processes, 0, sizeof lent->processes);
    array_each(process, &chosen.processes) {
        if (originals[process - chosen.processes.items] != NONE)
            continue;
        array_detach(&process->vitals);
        array_detach(&process->sightings);
        if (process->state == PROCESS_RUNNING && process->start > 0)
            process->duration = fmax(process->duration, wall_seconds() - process->start);
        array_push(&lent->processes, *process);
    }
    free(originals);
    array_free(&chosen.processes);
}

void input_cache_take_back(struct profile *lent)
{
    array_each(process, &lent->processes) {
        array_free(&process->vitals);
        array_free(&process->sightings);
    }
    array_free(&lent->processes);
    *lent = (struct profile){0};
}

void input_cache_free(struct input_cache *cache)
{
    array_each(file, &cache->files) {
        array_free(&file->warnings);
        drop_replay(file);
    }
    array_free(&cache->files);
    array_free(&cache->listed);
    array_free(&cache->warnings);
    input_files_free(&cache->passed_over);
    map_free(&cache->paths);
    profile_free(&cache->profile);
    *cache = (struct input_cache){0};
}
