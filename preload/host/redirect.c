/* References that are bound already are rewritten where they lie. Those that the loader will bind
 * later, and dlsym, read the library's symbol table, so the symbol's value is changed too. */
#include "preload/host/redirect.h"

#include "preload/base/compiler.h"
#include "preload/base/sys.h"
#include "preload/host/image.h"

#include <string.h>

#ifdef __x86_64__
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, DATA_SLOT = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, DATA_SLOT = R_AARCH64_GLOB_DAT, POINTER = R_AARCH64_ABS64 };
#endif

static int protection_at(const struct link_map *image, uintptr_t page)
{
    size_t count, page_mask = ~(sys_page_size() - 1);
    const Elf64_Phdr *segments = image_segments(image, &count);
    int protection = PROT_NONE;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        uintptr_t start = image->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (page < (start & page_mask) || page >= end)
            continue;
        if (segment->p_type == PT_GNU_RELRO && page < (end & page_mask))
            return PROT_READ;
        if (segment->p_type == PT_LOAD)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static bool overwrite(const struct link_map *image, const void *place, uintptr_t value)
{
    uintptr_t page = (uintptr_t)place & ~(sys_page_size() - 1);
    int protection = protection_at(image, page);
    if (protection == PROT_NONE || (uintptr_t)place % sizeof value != 0 ||
        SYS(SYS_mprotect, page, sys_page_size(), protection | PROT_WRITE) != 0)
        return false;
    STORE_RELAXED(*(uintptr_t *)place, value);
    SYS(SYS_mprotect, page, sys_page_size(), protection);
    return true;
}

static uintptr_t real_address(const struct redirection *redirection)
{
    uintptr_t address;
    memcpy(&address, redirection->real, sizeof address);
    return address;
}

static void rebind(const struct link_map *image, long table_tag, long size_tag,
                   const struct redirection *list, size_t count)
{
    const Elf64_Rela *relocations = image_table(image, table_tag);
    const Elf64_Sym *symbols = image_table(image, DT_SYMTAB);
    const char *names = image_table(image, DT_STRTAB);
    size_t total =
        relocations && symbols && names ? image_number(image, size_tag) / sizeof *relocations : 0;
    for (size_t i = 0; i < total; i++) {
        unsigned type = ELF64_R_TYPE(relocations[i].r_info);
        if (type != CALL_SLOT && type != DATA_SLOT && type != POINTER)
            continue;
        const void *place = (const void *)(image->l_addr + relocations[i].r_offset);
        uintptr_t bound;
        memcpy(&bound, place, sizeof bound);
        for (const struct redirection *entry = list; bound && entry < list + count; entry++) {
            if (bound == real_address(entry) &&
                strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, entry->name) ==
                    0)
                overwrite(image, place, (uintptr_t)entry->wrapper);
        }
    }
}

bool redirect_lookups(const struct link_map *library, const char *name, const void *wrapper)
{
    const Elf64_Sym *symbol = image_symbol(library, name);
    return symbol && overwrite(library, &symbol->st_value, (uintptr_t)wrapper - library->l_addr);
}

void redirect_calls(const struct link_map *caller, const char *name, const void *wrapper)
{
    static const long tables[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    const Elf64_Sym *symbols = image_table(caller, DT_SYMTAB);
    const char *names = image_table(caller, DT_STRTAB);
    for (size_t i = 0; symbols && names && i < COUNT_OF(tables); i++) {
        const Elf64_Rela *entry = image_table(caller, tables[i][0]);
        for (size_t left = image_number(caller, tables[i][1]) / sizeof *entry; left--; entry++) {
            unsigned type = ELF64_R_TYPE(entry->r_info);
            if ((type == CALL_SLOT || type == DATA_SLOT) &&
                strcmp(names + symbols[ELF64_R_SYM(entry->r_info)].st_name, name) == 0)
                overwrite(caller, (void *)(caller->l_addr + entry->r_offset), (uintptr_t)wrapper);
        }
    }
}

void redirect(const struct link_map *library, const struct redirection *list, size_t count)
{
    for (const struct redirection *entry = list; entry < list + count; entry++) {
        const Elf64_Sym *symbol = image_symbol(library, entry->name);
        if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        uintptr_t real = library->l_addr + symbol->st_value;
        memcpy(entry->real, &real, sizeof real);
        if (!redirect_lookups(library, entry->name, entry->wrapper))
            return;
    }
    for (const struct link_map *image = image_after(NULL); image; image = image_after(image)) {
        if (image == library)
            continue;
        rebind(image, DT_RELA, DT_RELASZ, list, count);
        rebind(image, DT_JMPREL, DT_PLTRELSZ, list, count);
    }
}
