/* Each line is "START SIZE name", in hex. Code is moved and freed, so later lines override. */
#include "report/symbols/perf_map.h"

#include "format/javascript.h"
#include "report/base/file.h"
#include "report/base/text.h"
#include "report/input/running.h"
#include "report/symbols/elf_file.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

/* File times are coarse, and a killed process may have outlived its last tick by a while. */
enum { SECONDS_BEFORE_START = 2, SECONDS_AFTER_END = 600 };

static const size_t MAP_LIMIT = (size_t)2 << 30;

/* Pids come round again, and anyone may write to /tmp. */
static bool may_belong_to(const struct process *process, const struct stat *map)
{
    struct stat recording;
    bool trusted = map->st_uid == 0 || map->st_uid == geteuid() ||
                   (stat(process->path, &recording) == 0 && map->st_uid == recording.st_uid);
    double written = (double)map->st_mtime - process->start;
    return trusted && written >= -SECONDS_BEFORE_START &&
           (process->state == PROCESS_RUNNING || written <= process->duration + SECONDS_AFTER_END);
}

static int open_map(const struct process *process, const char *sysroot, const char *path)
{
    char process_root[32];
    long pid = running_pid(process);
    snprintf(process_root, sizeof process_root, "/proc/%ld/root", pid);
    const char *root = pid ? process_root : sysroot;
    if (!root && !recorded_on_this_host(process))
        return -1;

    struct stat status;
    int fd = open_regular_file(root, path, &status);
    if (fd < 0 || may_belong_to(process, &status))
        return fd;
    close(fd);
    return -1;
}

/* Cuts a final ":123" off the text and returns the number, or 0. */
static uint32_t take_last_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return strtoul(colon + 1, NULL, 10);
}

/* V8 writes "JS:*name file:line:column", where the sign tells how far it was optimised. */
static bool parse_javascript(char *text, struct function *function, struct frame *frame)
{
    static const char *const kinds[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!starts_with(text, kinds[i]))
            continue;
        char *name = text + strlen(kinds[i]);
        name += strspn(name, "*~^+'");
        char *space = strstr(name, " /") ? strstr(name, " /") : strrchr(name, ' ');
        if (space) {
            *space = '\0';
            char *file = space + 1;
            uint32_t last = take_last_number(file), before = take_last_number(file);
            frame->line = before ? before : last;
            if (starts_with(file, "file:///"))
                url_to_path(file, file + strlen("file://"));
            function->file = file;
        }
        function->name = name[0] ? name : JS_ANONYMOUS;
        function->line = name[0] ? 0 : frame->line;
        function->language = LANGUAGE_JS;
        return true;
    }
    return false;
}

/* CPython writes "py::name:file". */
static void parse_python(char *text, struct function *function)
{
    if (!starts_with(text, "py::"))
        return;
    char *name = text + strlen("py::"), *colon = strchr(name, ':');
    if (colon && colon > name) {
        *colon = '\0';
        function->name = name;
        function->file = colon + 1;
        function->linkage = LINKAGE_INTERNAL;
    }
}

static struct frame frame_named(struct profile *profile, char *text)
{
    struct function function = {.name = text, .module = NONE};
    struct frame frame = {0};
    if (!parse_javascript(text, &function, &frame))
        parse_python(text, &function);
    frame.function = profile_add_function(profile, function);
    frame.file = profile->functions.items[frame.function].file;
    return frame;
}

static void apply_line(struct profile *profile, char *line, struct addresses addresses,
                       struct frame *frames)
{
    char *size_text, *name;
    uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
    if (size_text == line || name == size_text || !isblank((unsigned char)*name))
        return;
    name += strspn(name, " \t");
    struct index_range inside = addresses_within(addresses, start, start + size);
    if (!name[0] || inside.first == inside.end)
        return;
    struct frame frame = frame_named(profile, name);
    for (size_t i = inside.first; i < inside.end; i++)
        frames[i] = frame;
}

void perf_map_find(struct profile *profile, const struct process *process, const char *sysroot,
                   struct addresses addresses, struct frame *frames)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%ld.map", process->pid);
    int map = open_map(process, sysroot, path);
    if (map < 0)
        return;
    struct contents text;
    struct error error;
    if (read_descriptor(map, path, MAP_LIMIT, &text, &error)) {
        /* This fails if a crash left zeros at the end. What is before them still counts. */
        normalize_text(&text);
        for (char *rest = text.bytes, *line; (line = take_line(&rest));)
            apply_line(profile, line, addresses, frames);
    } else {
        profile_warn(profile, "Generated code is shown as addresses.", "%s", error.message);
    }
    free(text.bytes);
    close(map);
}
