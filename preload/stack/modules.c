#include "preload/stack/modules.h"

#include "format/text.h"
#include "preload/base/hash.h"
#include "preload/base/inherited.h"
#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/host/image.h"
#include "preload/stack/cfi_entry.h"
#include "preload/stack/maps.h"
#include "preload/stack/stack.h"

#include <dlfcn.h>
#include <limits.h>

enum { GROUP_SIZE = 32, FIRST_PATHS_SIZE = 2048, MORE_PATHS_SIZE = 4 * PATH_MAX };

/* A module is written whole before `count` includes it, and never changes or moves. */
static struct module first_group[GROUP_SIZE], *groups[MODULE_LIMIT / GROUP_SIZE] = {first_group};
static unsigned count = 1;
static char first_paths[FIRST_PATHS_SIZE], *paths = first_paths;
static size_t paths_room = FIRST_PATHS_SIZE;
static struct lock lock;
static module_watcher *watchers[2];

const struct module *module_numbered(unsigned number)
{
    return &groups[number / GROUP_SIZE][number % GROUP_SIZE];
}

/* Fills from the end, so that a fork at any moment leaves the child no more room than there is. */
static const char *kept_path(const char *path)
{
    size_t size = strlen(path) + 1;
    if (size > PATH_MAX)
        return "";
    if (size > paths_room) {
        char *more = map_inherited(MORE_PATHS_SIZE);
        if (!more)
            return "";
        paths = more;
        __atomic_store_n(&paths_room, MORE_PATHS_SIZE, __ATOMIC_RELEASE);
    }
    paths_room -= size;
    return memcpy(paths + paths_room, path, size);
}

static bool is_same(const struct module *module, const struct dl_find_object *found)
{
    const struct link_map *image = found->dlfo_link_map;
    if (module->bias != image->l_addr || module->stated_index != found->dlfo_eh_frame)
        return false;
    if (module->permanent && (uintptr_t)image->l_ld - module->start < module->end - module->start)
        return true;
    return module->first_byte == found->dlfo_map_start &&
           module->name_hash == hash_add_text(0, image->l_name) &&
           fingerprint_still_matches(&module->fingerprint) &&
           (!module->build_id_address ||
            memcmp(module->build_id_address, module->build_id, module->build_id_size) == 0);
}

bool module_still_holds(unsigned number, uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 &&
           is_same(module_numbered(number), &found);
}

static void read_build_id(struct module *module, const Elf64_Phdr *segment)
{
    uintptr_t mask = segment->p_align == 8 ? 7 : 3, at = module->bias + segment->p_vaddr;
    uintptr_t end = at + segment->p_memsz;
    if (!sys_is_readable(at))
        return;
    while (at + sizeof(Elf64_Nhdr) <= end) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
        uintptr_t content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        at = (content + note->n_descsz + mask) & ~mask;
        if (at > end || note->n_type != NT_GNU_BUILD_ID || note->n_descsz > BUILD_ID_LIMIT ||
            note->n_namesz != sizeof "GNU" || memcmp(note + 1, "GNU", sizeof "GNU") != 0)
            continue;
        module->build_id_size = note->n_descsz;
        memcpy(module->build_id, (const void *)content, note->n_descsz);
        /* Only the first page is sure to be readable in whatever takes this one's place. */
        if (at - (uintptr_t)module->first_byte <= SMALLEST_PAGE)
            module->build_id_address = (const void *)content;
    }
}

/* Of several segments of code, the largest. */
static void note_contents(struct module *module, const Elf64_Phdr *segment)
{
    uintptr_t start = module->bias + segment->p_vaddr;
    struct window contents = {start, start + segment->p_filesz};
    if (!(segment->p_flags & PF_R))
        return;
    if ((segment->p_flags & PF_X) && segment->p_filesz > module->code.end - module->code.start)
        module->code = contents;
    if (window_holds(contents, (uintptr_t)module->stated_index))
        module->tables = contents;
    /* Bun is shipped with its .eh_frame removed, and an index that points to where it was. */
    if (window_holds(contents, (uintptr_t)cfi_first_entry(module->stated_index)))
        module->unwind_index = module->stated_index;
}

static void read_segments(struct module *module, const struct link_map *image)
{
    size_t segment_count;
    const Elf64_Phdr *segments = image_segments(image, &segment_count);
    if (!segments)
        module->unwind_index = module->stated_index;
    for (size_t i = 0; segments && i < segment_count; i++) {
        uintptr_t start = module->bias + segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD) {
            module->start = LESSER(module->start, start);
            module->end = GREATER(module->end, start + segments[i].p_memsz);
            note_contents(module, &segments[i]);
        } else if (segments[i].p_type == PT_NOTE) {
            read_build_id(module, &segments[i]);
        }
    }
}

const char *program_path(void)
{
    static char path[PATH_MAX];
    if (path[0])
        return path;
    /* Without AT_BASE the loader was run as the program, and /proc/self/exe is the loader. */
    if (getauxval(AT_BASE) &&
        SYS(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1) > 0)
        return path;
    const char *found = file_mapped_at(getauxval(AT_PHDR));
    const char *executed = (const char *)getauxval(AT_EXECFN);
    struct fixed_text text = fixed_text_in(path, sizeof path);
    append(&text, found ? found : executed ? executed : "program");
    return path;
}

static const char *path_of(const struct link_map *image, uintptr_t address)
{
    if (image == image_after(NULL))
        return program_path();
    /* A relative name, or /proc/self/fd/N, will mean nothing to the command. */
    const char *name = image->l_name;
    if (strchr(name, '/') && (*name != '/' || after_prefix(name, "/proc/"))) {
        const char *found = file_mapped_at(address);
        name = found ? found : name;
    }
    return kept_path(name);
}

static void describe(struct module *module, const struct dl_find_object *found)
{
    const struct link_map *image = found->dlfo_link_map;
    *module = (struct module){
        .path = path_of(image, (uintptr_t)found->dlfo_map_start),
        .bias = image->l_addr,
        .start = (uintptr_t)found->dlfo_map_start,
        .end = (uintptr_t)found->dlfo_map_end,
        .stated_index = found->dlfo_eh_frame,
        .permanent = image_is_permanent(image),
        .is_profiler = image == own_image(),
        .has_v8 = image_symbol(image, "_ZN2v87Isolate13TryGetCurrentEv") != NULL,
        .first_byte = found->dlfo_map_start,
        .name_hash = hash_add_text(0, image->l_name),
    };
    read_segments(module, image);
    if (!module->build_id_address)
        module->fingerprint = fingerprint_of(image, module->permanent);
    struct stat file;
    if (module->build_id_size == 0 && sys_stat(module->path, &file)) {
        module->file_size = file.st_size;
        module->modified = file.st_mtime;
    }
}

static unsigned search(const struct dl_find_object *found)
{
    unsigned number = __atomic_load_n(&count, __ATOMIC_ACQUIRE) - 1;
    while (number != NO_MODULE && !is_same(module_numbered(number), found))
        number--;
    return number;
}

static unsigned add(const struct dl_find_object *found)
{
    unsigned number = count;
    if (number == MODULE_LIMIT)
        return NO_MODULE;
    struct module **group = &groups[number / GROUP_SIZE];
    if (!*group && !(*group = map_inherited(sizeof first_group)))
        return NO_MODULE;
    describe(&(*group)[number % GROUP_SIZE], found);
    __atomic_store_n(&count, number + 1, __ATOMIC_RELEASE);
    return number;
}

bool is_in_a_module(uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0;
}

unsigned module_holding(uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return NO_MODULE;
    unsigned number = search(&found);
    if (number != NO_MODULE || !lock_acquire(&lock))
        return number;
    number = search(&found);
    bool is_new = number == NO_MODULE && (number = add(&found)) != NO_MODULE;
    lock_release(&lock);
    for (size_t i = 0; is_new && i < COUNT_OF(watchers) && LOAD_RELAXED(watchers[i]); i++)
        watchers[i](found.dlfo_link_map);
    return number;
}

void modules_watch(module_watcher *watcher)
{
    for (size_t i = 0; i < COUNT_OF(watchers); i++) {
        if (!watchers[i] || watchers[i] == watcher) {
            STORE_RELAXED(watchers[i], watcher);
            return;
        }
    }
}

void modules_reset_lock(void)
{
    lock = (struct lock){0};
}
