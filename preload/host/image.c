#include "preload/host/image.h"

#include "format/text.h"
#include "preload/base/compiler.h"
#include "preload/base/sys.h"

#include <dlfcn.h>
#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

static const struct link_map *last_permanent, *self;
static bool came_late;

static bool is_called(const struct link_map *image, const char *name)
{
    const char *names = image_table(image, DT_STRTAB);
    uintptr_t soname = image_number(image, DT_SONAME);
    return (names && soname && strcmp(names + soname, name) == 0) ||
           strcmp(file_name_of(image->l_name), file_name_of(name)) == 0;
}

/* The start-up images come first in the list, and end with the last that one of them needs. */
static COLD void find_last_permanent(const struct link_map *loader)
{
    last_permanent = loader;
    for (const struct link_map *image = image_after(NULL); image; image = image_after(image)) {
        const char *names = image_table(image, DT_STRTAB);
        for (const Elf64_Dyn *entry = image->l_ld; names && entry->d_tag != DT_NULL; entry++) {
            const struct link_map *needed = entry->d_tag == DT_NEEDED ? _r_debug.r_map : NULL;
            while (needed && !is_called(needed, names + entry->d_un.d_val))
                needed = needed->l_next;
            if (needed && !image_is_permanent(needed))
                last_permanent = needed;
        }
    }
    came_late = !image_is_permanent(self);
}

void images_start(void)
{
    const struct link_map *earlier_loader = NULL;
    for (const struct link_map *image = _r_debug.r_map; image; image = image->l_next) {
        last_permanent = image;
        if (image->l_ld == _DYNAMIC)
            self = image;
        else if (!self && image->l_addr == _r_debug.r_ldbase)
            earlier_loader = image;
    }
    if (earlier_loader && self)
        find_last_permanent(earlier_loader);
}

bool own_image_came_late(void)
{
    return came_late;
}

const struct link_map *image_after(const struct link_map *image)
{
    if (!image)
        return _r_debug.r_map;
    return image == last_permanent || (came_late && image == self) ? NULL : image->l_next;
}

bool image_is_permanent(const struct link_map *image)
{
    const struct link_map *permanent = image_after(NULL);
    while (permanent && permanent != image)
        permanent = image_after(permanent);
    return permanent != NULL;
}

const struct link_map *own_image(void)
{
    return self;
}

uintptr_t image_number(const struct link_map *image, long tag)
{
    for (const Elf64_Dyn *entry = image->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

const void *image_table(const struct link_map *image, long tag)
{
    /* The loader adds the bias itself, unless the section is read-only, as the vDSO's is. */
    uintptr_t address = image_number(image, tag);
    return (const void *)(address && address < image->l_addr ? address + image->l_addr : address);
}

static const Elf64_Sym *match(const struct link_map *image, uint32_t index, const char *name)
{
    const Elf64_Sym *symbols = image_table(image, DT_SYMTAB);
    const char *names = image_table(image, DT_STRTAB);
    const Elf64_Versym *versions = image_table(image, DT_VERSYM);
    if (!symbols || !names || symbols[index].st_shndx == SHN_UNDEF ||
        strcmp(names + symbols[index].st_name, name) != 0)
        return NULL;
    return versions && (versions[index] & VERSION_HIDDEN) ? NULL : &symbols[index];
}

static const Elf64_Sym *search_gnu_table(const struct link_map *image, const uint32_t *table,
                                         const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;

    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + 2 * filter_words, *hashes = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t held = hashes[index - first_hashed];
        const Elf64_Sym *symbol = (held | 1) == (hash | 1) ? match(image, index, name) : NULL;
        if (symbol || (held & 1))
            return symbol;
    }
    return NULL;
}

static const Elf64_Sym *search_old_table(const struct link_map *image, const uint32_t *table,
                                         const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = table[0];
    const uint32_t *buckets = table + 2, *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index;
         index = chain[index]) {
        const Elf64_Sym *symbol = match(image, index, name);
        if (symbol)
            return symbol;
    }
    return NULL;
}

const Elf64_Sym *image_symbol(const struct link_map *image, const char *name)
{
    const uint32_t *table = image_table(image, DT_GNU_HASH);
    if (table)
        return search_gnu_table(image, table, name);
    table = image_table(image, DT_HASH);
    return table ? search_old_table(image, table, name) : NULL;
}

void *image_address_of(const struct link_map *image, const char *name)
{
    const Elf64_Sym *symbol = image ? image_symbol(image, name) : NULL;
    if (!symbol)
        return NULL;
    uintptr_t address = image->l_addr + symbol->st_value;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return (void *)address;
}

const struct link_map *image_defining(const struct link_map *after, const char *name)
{
    const struct link_map *image = image_after(after);
    while (image && !image_symbol(image, name))
        image = image_after(image);
    return image;
}

static const Elf64_Phdr *segments_behind_header(uintptr_t address, size_t *count)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)address;
    if (!header || !sys_is_readable(address) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    uintptr_t first = address + header->e_phoff, end = first + header->e_phnum * sizeof(Elf64_Phdr);
    if (end - address > SMALLEST_PAGE && !(sys_is_readable(first) && sys_is_readable(end - 1)))
        return NULL;
    *count = header->e_phnum;
    return (const Elf64_Phdr *)first;
}

const Elf64_Phdr *image_segments(const struct link_map *image, size_t *count)
{
    *count = 0;
    if (image == image_after(NULL)) {
        *count = getauxval(AT_PHNUM);
        return (const Elf64_Phdr *)getauxval(AT_PHDR);
    }
    struct dl_find_object found;
    const Elf64_Phdr *segments = NULL;
    if (_dl_find_object(image->l_ld, &found) == 0)
        segments = segments_behind_header((uintptr_t)found.dlfo_map_start, count);
    return segments ? segments : segments_behind_header(image->l_addr, count);
}
