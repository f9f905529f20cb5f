#include "preload/stack/modules.h"

#include "format/text.h"
#include "preload/base/hash.h"
#include "preload/base/lock.h"
#include "preload/base/sys.h"
#include "preload/host/image.h"
#include "preload/stack/mapped_file.h"
#include "preload/stack/stack.h"

#include <dlfcn.h>
#include <limits.h>

enum { PATHS_SIZE = 512 * 1024 };

/* A module is written whole before `count` includes it, and never changes. */
static struct module modules[MODULE_LIMIT];
static unsigned count = 1;
static char paths[PATHS_SIZE];
static size_t paths_size;
static struct lock lock;

const struct module *module_numbered(unsigned number)
{
    return &modules[number];
}

static bool is_same(const struct module *module, const struct dl_find_object *found)
{
    const struct link_map *image = found->dlfo_link_map;
    if (module->bias != image->l_addr || module->unwind_index != found->dlfo_eh_frame)
        return false;
    if (module->permanent && (uintptr_t)image->l_ld - module->start < module->end - module->start)
        return true;
    return module->first_byte == found->dlfo_map_start &&
           module->name_hash == hash_add_text(0, image->l_name) &&
           (!module->build_id_address ||
            memcmp(module->build_id_address, module->build_id, module->build_id_size) == 0);
}

bool module_still_holds(unsigned number, uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 && is_same(&modules[number], &found);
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

static void read_segments(struct module *module, const struct link_map *image)
{
    size_t segment_count;
    const Elf64_Phdr *segments = image_segments(image, &segment_count);
    for (size_t i = 0; i < segment_count; i++) {
        uintptr_t start = module->bias + segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD) {
            module->start = LESSER(module->start, start);
            module->end = GREATER(module->end, start + segments[i].p_memsz);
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
    size_t size = strlen(name) + 1;
    if (size > PATH_MAX || size > sizeof paths - paths_size)
        return "";
    paths_size += size;
    return memcpy(paths + paths_size - size, name, size);
}

static void describe(struct module *module, const struct dl_find_object *found)
{
    const struct link_map *image = found->dlfo_link_map;
    *module = (struct module){
        .path = path_of(image, (uintptr_t)found->dlfo_map_start),
        .bias = image->l_addr,
        .start = (uintptr_t)found->dlfo_map_start,
        .end = (uintptr_t)found->dlfo_map_end,
        .unwind_index = found->dlfo_eh_frame,
        .permanent = image_is_permanent(image),
        .is_profiler = image == own_image(),
        .first_byte = found->dlfo_map_start,
        .name_hash = hash_add_text(0, image->l_name),
    };
    read_segments(module, image);
    struct stat file;
    if (module->build_id_size == 0 && sys_stat(module->path, &file)) {
        module->file_size = file.st_size;
        module->modified = file.st_mtime;
    }
}

static unsigned search(const struct dl_find_object *found)
{
    unsigned number = __atomic_load_n(&count, __ATOMIC_ACQUIRE) - 1;
    while (number != NO_MODULE && !is_same(&modules[number], found))
        number--;
    return number;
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
    if (number == NO_MODULE && count < MODULE_LIMIT) {
        number = count;
        describe(&modules[number], &found);
        __atomic_store_n(&count, number + 1, __ATOMIC_RELEASE);
    }
    lock_release(&lock);
    return number;
}

void modules_reset_lock(void)
{
    lock = (struct lock){0};
}
