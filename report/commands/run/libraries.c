#include "report/commands/run/libraries.h"

#include "report/base/file.h"
#include "report/base/map.h"
#include "report/base/suggest.h"
#include "report/base/text.h"
#include "report/commands/run/program.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define LIBRARY_NAME "libheapprof.so"

/* The loader splits LD_PRELOAD at the first two, expands the third, and has no way to quote. */
#define SPECIAL_IN_PRELOAD " :$"

enum { LOADER_CACHE_LIMIT = 64 << 20 };

static char *library_at(const char *path)
{
    struct elf_file file;
    bool usable = elf_file_open(&file, NULL, path) && is_for_this_machine(&file);
    elf_file_close(&file);
    return usable ? realpath(path, NULL) : NULL;
}

static char *library_in(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name), *found = library_at(path);
    free(path);
    return found;
}

/* The strings in ldconfig's cache are whole paths, in each of its formats. */
static char *search_loader_cache(const char *name)
{
    struct contents cache;
    if (!read_whole_file("/etc/ld.so.cache", LOADER_CACHE_LIMIT, &cache, &(struct error){0}))
        return NULL;
    char *found = NULL;
    for (char *at = cache.bytes; !found && at < cache.bytes + cache.size; at += strlen(at) + 1) {
        if (at[0] == '/' && strcmp(file_name_of(at), name) == 0)
            found = library_at(at);
    }
    free(cache.bytes);
    return found;
}

/* Asking dlopen() would run the library in this process. */
static char *search_as_loader(const char *name)
{
    char *found = NULL;
    void *self = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    if (self && dlinfo(self, RTLD_DI_SERINFOSIZE, &size) == 0) {
        Dl_serinfo *search = xcalloc(1, size.dls_size);
        *search = size;
        bool listed = dlinfo(self, RTLD_DI_SERINFO, search) == 0;
        const Dl_serpath *folders = search->dls_serpath;
        for (unsigned i = 0; listed && !found && i < search->dls_cnt; i++)
            found = library_in(folders[i].dls_name, name);
        free(search);
    }
    return found ? found : search_loader_cache(name);
}

static char *search_multiarch(const char *own_folder)
{
    char *lib = xasprintf("%s/../lib", own_folder), *found = NULL;
    DIR *entries = opendir(lib);
    for (struct dirent *entry; entries && !found && (entry = readdir(entries));) {
        if (strstr(entry->d_name, "-linux-")) {
            char *name = xasprintf("%s/" LIBRARY_NAME, entry->d_name);
            found = library_in(lib, name);
            free(name);
        }
    }
    if (entries)
        closedir(entries);
    free(lib);
    return found;
}

char *find_profiler_library(struct error *error)
{
    static const char *const places[] = {LIBRARY_NAME, "../lib/" LIBRARY_NAME,
                                         "../lib64/" LIBRARY_NAME};
    char *folder = realpath("/proc/self/exe", NULL), *found = NULL;
    if (folder) {
        *strrchr(folder, '/') = '\0';
        for (size_t i = 0; !found && i < COUNT_OF(places); i++)
            found = library_in(folder, places[i]);
        if (!found)
            found = search_multiarch(folder);
    }
    if (!found)
        found = search_as_loader(LIBRARY_NAME);
    if (!found) {
        error_set(error, "cannot find " LIBRARY_NAME " in %s, in ../lib, or on the loader's path",
                  folder ? folder : "this command's folder");
        error_hint(error, "Put it beside this command, or name its folder in LD_LIBRARY_PATH.");
    }
    free(folder);
    return found;
}

char *find_allocator_library(const char *name, struct error *error)
{
    static const char *const names[] = {"jemalloc", "tcmalloc", "mimalloc"};
    static const struct {
        const char *package, *files[3];
    } allocators[] = {
        {"libjemalloc2", {"libjemalloc.so.2", "libjemalloc.so"}},
        {"libtcmalloc-minimal4",
         {"libtcmalloc_minimal.so.4", "libtcmalloc.so.4", "libtcmalloc_minimal.so"}},
        {"libmimalloc2.0", {"libmimalloc.so.3", "libmimalloc.so.2", "libmimalloc.so"}},
    };
    size_t index;
    if (!choose_word("--allocator", name, names, COUNT_OF(names), &index, error))
        return NULL;
    const char *const *files = allocators[index].files;
    for (size_t i = 0; i < COUNT_OF(allocators[index].files) && files[i]; i++) {
        char *found = search_as_loader(files[i]);
        if (found)
            return found;
    }
    error_set(error, "--allocator: %s is not installed", name);
    error_hint(error, "Install it (%s on Debian), or name its folder in LD_LIBRARY_PATH.",
               allocators[index].package);
    return NULL;
}

/* Others may enter it, because the program may change its user, but only we may change it. */
static bool make_own_folder(const char *folder)
{
    if (mkdir(folder, 0700) == 0)
        return chmod(folder, 0755) == 0;
    struct stat status;
    if (errno != EEXIST || lstat(folder, &status) != 0)
        return false;
    errno = EPERM;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 022);
}

static bool make_link(const char *library, const char *link)
{
    if (symlink(library, link) == 0)
        return true;
    char *target = errno == EEXIST ? realpath(link, NULL) : NULL;
    bool same = target && strcmp(target, library) == 0;
    free(target);
    return same;
}

/* The link stays, for descendants that outlive us, and later runs use it again. */
static char *link_with_plain_path(const char *library, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    if (!temporary || temporary[0] != '/' || strpbrk(temporary, SPECIAL_IN_PRELOAD))
        temporary = "/tmp";
    char *folder = xasprintf("%s/heapprof-%u-%016" PRIx64, temporary, geteuid(),
                             hash_bytes(library, strlen(library)));
    char *link = xasprintf("%s/%s", folder, file_name_of(library));
    if (!make_own_folder(folder) || !make_link(library, link)) {
        error_set(error, "LD_PRELOAD cannot name %s, and a link to it cannot be made in %s: %s",
                  library, folder, strerror(errno));
        error_hint(error, "Set TMPDIR, or move the library to a path without spaces, colons or $.");
        free(link);
        link = NULL;
    }
    free(folder);
    return link;
}

bool preload_first(const char *library, struct error *error)
{
    char *path = strpbrk(library, SPECIAL_IN_PRELOAD) ? link_with_plain_path(library, error)
                                                      : xstrdup(library);
    if (!path)
        return false;
    const char *others = getenv("LD_PRELOAD");
    char *list = others && others[0] ? xasprintf("%s:%s", path, others) : xstrdup(path);
    setenv("LD_PRELOAD", list, true);
    free(list);
    free(path);
    return true;
}
