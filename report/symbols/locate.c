#include "report/symbols/locate.h"

#include "format/fingerprint.h"
#include "report/base/text.h"
#include "report/input/memory_map.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fts.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum { INDEXED_ENTRY_LIMIT = 50000 };

enum wanted { WANT_BINARY, WANT_DEBUG_FILE };

/* A search tries paths in turn, and keeps the best file that has the right identity. */
struct search {
    struct locator *locator;
    enum wanted wanted;
    const char *build_id;        /* or "" */
    const struct module *module; /* without a build id, its size and time identify a binary */
    GElf_Word checksum;          /* without a build id, this identifies a debug file */
    struct elf_file *found;
};

void locator_init(struct locator *locator, const struct symbol_options *options)
{
    *locator = (struct locator){0};
    for (size_t i = 0; i < options->debug_dir_count; i++)
        array_push(&locator->debug_dirs, strings_add(&locator->strings, options->debug_dirs[i]));
    const char *usual = getenv("HEAPPROF_DEBUG_DIR");
    if (usual && *usual)
        array_push(&locator->debug_dirs, strings_add(&locator->strings, usual));
    if (options->sysroot)
        locator->sysroot = strings_add(&locator->strings, options->sysroot);
}

void locator_free(struct locator *locator)
{
    debuginfod_free(&locator->debuginfod);
    array_free(&locator->debug_dirs);
    array_free(&locator->pids);
    array_free(&locator->index);
    strings_free(&locator->strings);
}

/* Other profilers' files may give nothing but a path. */
static bool has_identity(const struct module *module)
{
    return module->build_id[0] || module->file_size != 0 || module->fingerprint != 0;
}

static bool has_code(const struct elf_file *file)
{
    size_t sections = 0;
    return elf_file_section(file, ".text") ||
           (elf_getshdrnum(file->elf, &sections) == 0 && sections == 0);
}

/* The library may have left out the last part. */
static bool has_fingerprint(const struct elf_file *file, uint64_t wanted)
{
    size_t size;
    const char *bytes = elf_rawfile(file->elf, &size);
    uint64_t hash = 0;
    GElf_Phdr segment;
    for (int part = 0; bytes && part < FINGERPRINT_PARTS && hash != wanted; part++) {
        size_t count = 0;
        for (int i = 0; count == 0 && gelf_getphdr(file->elf, i, &segment); i++)
            count = fingerprint_size(&segment, part);
        if (count > 0 && segment.p_offset <= size && count <= size - segment.p_offset)
            hash = fingerprint_add(hash, bytes + segment.p_offset, count);
    }
    return hash == wanted;
}

static bool is_same_build(const struct search *search, const struct elf_file *file)
{
    if (search->build_id[0])
        return strcmp(file->build_id, search->build_id) == 0;
    if (search->wanted == WANT_BINARY)
        return has_fingerprint(file, search->module->fingerprint) &&
               (search->module->file_size == 0 ||
                ((uint64_t)file->status.st_size == search->module->file_size &&
                 file->status.st_mtime == search->module->modified));
    size_t size;
    const char *bytes = elf_rawfile(file->elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->checksum;
}

enum completeness { USELESS, SYMBOLS_ONLY, COMPLETE };

static enum completeness completeness_of(const struct search *search, const struct elf_file *file)
{
    if (!file->elf)
        return USELESS;
    if (search->wanted == WANT_BINARY)
        return has_code(file) ? COMPLETE : USELESS;
    /* A dwz file may hold nothing but strings. */
    if (elf_file_has_dwarf(file) || elf_file_section(file, ".debug_str"))
        return COMPLETE;
    return elf_file_section(file, ".symtab") ? SYMBOLS_ONLY : USELESS;
}

static bool is_done(const struct search *search)
{
    return completeness_of(search, search->found) == COMPLETE;
}

__attribute__((format(printf, 3, 4))) static void try_path(struct search *search, const char *root,
                                                           const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    struct elf_file file;
    if (size >= PATH_MAX || is_done(search) || !elf_file_open(&file, root, path))
        return;
    if (completeness_of(search, &file) > completeness_of(search, search->found) &&
        is_same_build(search, &file)) {
        elf_file_close(search->found);
        *search->found = file;
    } else {
        elf_file_close(&file);
    }
}

/* Tries a path of the recorded machine wherever that machine's files may be seen. */
static void try_recorded_path(struct search *search, const char *folder, const char *name)
{
    const char *slash = folder[0] ? "/" : "";
    if (search->locator->sysroot)
        try_path(search, search->locator->sysroot, "%s%s%s", folder, slash, name);
    try_path(search, NULL, "%s%s%s", folder, slash, name);
    array_each(pid, &search->locator->pids) {
        char root[32];
        snprintf(root, sizeof root, "/proc/%ld/root", *pid);
        try_path(search, root, "%s%s%s", folder, slash, name);
    }
}

/* A process keeps its deleted files. Anyone who may trace it can open its program, but opening its
 * libraries takes privileges. */
static void try_deleted_files(struct search *search, long pid)
{
    try_path(search, NULL, "/proc/%ld/exe", pid);
    struct memory_map map;
    if (is_done(search) || !memory_map_open(&map, pid))
        return;
    for (struct region region; memory_map_next(&map, &region);) {
        if (region.is_deleted && region.is_code)
            try_path(search, NULL, "/proc/%ld/map_files/%lx-%lx", pid, region.start, region.end);
    }
    memory_map_close(&map);
}

static void index_debug_dir(struct locator *locator, const char *folder)
{
    char *roots[] = {(char *)folder, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree)
        return;
    FTSENT *entry;
    for (size_t seen = 0; seen < INDEXED_ENTRY_LIMIT && (entry = fts_read(tree)); seen++) {
        struct elf_file file;
        if (!elf_file_open(&file, NULL, entry->fts_path))
            continue;
        if (file.build_id[0])
            array_push(&locator->index,
                       (struct pair){strings_add(&locator->strings, file.build_id),
                                     strings_add(&locator->strings, entry->fts_path)});
        elf_file_close(&file);
    }
    fts_close(tree);
}

/* Finds a file of any name, anywhere in the debug folders. */
static void try_index(struct search *search)
{
    struct locator *locator = search->locator;
    if (!locator->indexed) {
        locator->indexed = true;
        array_each(folder, &locator->debug_dirs)
            index_debug_dir(locator, *folder);
    }
    array_each(entry, &locator->index) {
        if (strcmp(entry->key, search->build_id) == 0)
            try_path(search, NULL, "%s", entry->value);
    }
}

static void try_debuginfod(struct search *search)
{
    enum artifact kind = search->wanted == WANT_BINARY ? ARTIFACT_EXECUTABLE : ARTIFACT_DEBUGINFO;
    char *path = debuginfod_fetch(&search->locator->debuginfod, kind, search->build_id);
    if (path)
        try_path(search, NULL, "%s", path);
    free(path);
}

/* The id goes into paths and URLs. */
static bool is_valid_build_id(const char *id)
{
    size_t size = strlen(id);
    return size >= 4 && size < BUILD_ID_TEXT_SIZE && strspn(id, "0123456789abcdef") == size;
}

static void try_build_id(struct search *search)
{
    const char *id = search->build_id;
    if (!is_valid_build_id(id))
        return;
    char name[BUILD_ID_TEXT_SIZE + 32];
    snprintf(name, sizeof name, ".build-id/%.2s/%s%s", id, id + 2,
             search->wanted == WANT_BINARY ? "" : ".debug");
    array_each(folder, &search->locator->debug_dirs)
        try_path(search, NULL, "%s/%s", *folder, name);
    try_recorded_path(search, SYSTEM_DEBUG_DIR, name);
    if (!is_done(search))
        try_index(search);
    if (!is_done(search))
        try_debuginfod(search);
}

static void try_debug_dirs(struct search *search, const char *path, const char *suffix)
{
    array_each(folder, &search->locator->debug_dirs) {
        try_path(search, NULL, "%s/%s%s", *folder, file_name_of(path), suffix);
        try_path(search, NULL, "%s/%s%s", *folder, path, suffix);
    }
}

static void find_binary(struct locator *locator, const struct module *module,
                        struct module_files *files)
{
    struct search search = {locator, WANT_BINARY, module->build_id, module, 0, &files->binary};
    if (!has_identity(module)) {
        try_debug_dirs(&search, module->path, "");
        try_path(&search, locator->sysroot, "%s", module->path);
        return;
    }
    try_recorded_path(&search, "", module->path);
    try_debug_dirs(&search, module->path, "");
    array_each(pid, &locator->pids)
        try_deleted_files(&search, *pid);
    if (!is_done(&search))
        try_build_id(&search);
}

/* The places where gdb looks for the name in a .gnu_debuglink section. */
static void try_debug_link(struct search *search, const char *folder, const char *link)
{
    char *hidden = xasprintf("%s/.debug", folder);
    char *system = xasprintf(SYSTEM_DEBUG_DIR "%s", folder);
    try_recorded_path(search, folder, link);
    try_recorded_path(search, hidden, link);
    try_recorded_path(search, system, link);
    free(hidden);
    free(system);
}

static void find_debug_file(struct locator *locator, const struct module *module,
                            struct module_files *files)
{
    const struct elf_file *binary = &files->binary;
    const char *build_id = binary->elf ? binary->build_id : module->build_id;
    struct search search = {locator, WANT_DEBUG_FILE, build_id, module, 0, &files->debug};
    const char *link = binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &search.checksum) : NULL;
    if (!link && !build_id[0])
        return;

    char real_folder[PATH_MAX], *recorded_folder = xstrdup(module->path);
    char *slash = strrchr(recorded_folder, '/');
    *(slash ? slash : recorded_folder) = '\0';
    elf_file_folder(binary, real_folder);
    if (link) {
        try_debug_dirs(&search, link, "");
        try_debug_link(&search, recorded_folder, link);
        if (strcmp(real_folder, recorded_folder) != 0)
            try_debug_link(&search, real_folder, link);
    }
    char *usual_name = xasprintf("%s.debug", file_name_of(module->path));
    try_debug_link(&search, recorded_folder, usual_name);
    try_debug_dirs(&search, module->path, ".debug");
    try_debug_dirs(&search, module->path, "");
    try_build_id(&search);
    free(usual_name);
    free(recorded_folder);
}

/* A .gnu_debugaltlink section holds a path, a zero byte and a build id. */
static void find_alt_file(struct locator *locator, const struct elf_file *file,
                          struct module_files *files)
{
    Elf_Data *link = elf_getdata(elf_file_section(file, ".gnu_debugaltlink"), NULL);
    if (!link)
        return;
    const char *path = link->d_buf, *end = path ? memchr(path, '\0', link->d_size) : NULL;
    char build_id[BUILD_ID_TEXT_SIZE] = "", folder[PATH_MAX] = "";
    if (end)
        build_id_text(end + 1, link->d_size - (end + 1 - path), build_id);
    if (end && build_id[0]) {
        struct search search = {locator, WANT_DEBUG_FILE, build_id, NULL, 0, &files->alt};
        if (path[0] != '/')
            elf_file_folder(file, folder);
        try_recorded_path(&search, folder, path);
        try_build_id(&search);
    }
    files->lacks_alt = !files->alt.elf;
}

static void explain_absence(const struct locator *locator, const struct module *module,
                            struct module_files *files)
{
    struct elf_file other;
    files->open_error = elf_file_open(&other, locator->sysroot, module->path) ? 0 : errno;
    memcpy(files->other_build_id, other.build_id, sizeof other.build_id);
    elf_file_close(&other);
}

struct elf_file *file_with_dwarf(struct module_files *files)
{
    if (elf_file_has_dwarf(&files->binary))
        return &files->binary;
    return elf_file_has_dwarf(&files->debug) ? &files->debug : NULL;
}

void locate_module(struct locator *locator, const struct module *module, struct module_files *files)
{
    *files = (struct module_files){0};
    find_binary(locator, module, files);
    if (!files->binary.elf)
        explain_absence(locator, module, files);
    if (!file_with_dwarf(files))
        find_debug_file(locator, module, files);
    const struct elf_file *dwarf = file_with_dwarf(files);
    if (dwarf)
        find_alt_file(locator, dwarf, files);
}
