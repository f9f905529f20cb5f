#include "report/holders/names/modules.h"

#include "report/base/text.h"
#include "report/input/proc.h"
#include "report/symbols/addresses.h"
#include "report/symbols/signature.h"

#include <link.h>
#include <sys/param.h>
#include <unistd.h>

enum { MOST_LINKS = 1 << 16, MOST_DYNAMIC_ENTRIES = 256 };

struct first_page {
    union {
        Elf64_Ehdr header;
        char bytes[PAGE_BYTES];
    };
};

/* From the file where that can be done, since reading a process would page it in. */
static bool read_first_page(const struct target *target, const struct mapping *mapping,
                            struct first_page *page, struct module *module)
{
    struct stat status;
    int file = -1;
    if (target->proc_id) {
        char name[64];
        snprintf(name, sizeof name, "map_files/%lx-%lx", mapping->start, mapping->end);
        file = open_regular_file(NULL, proc_path(target->proc_id, name).text, &status);
    }
    if (file >= 0) {
        module->file_size = status.st_size;
        module->modified = status.st_mtime;
    } else if (target_read(target, mapping->start, page, sizeof *page)) {
        return true;
    } else {
        file = open_regular_file(NULL, mapping->path, &status);
    }
    bool done = file >= 0 && read(file, page, sizeof *page) > 0;
    if (file >= 0)
        close(file);
    return done;
}

static void take_build_id(const struct first_page *page, const Elf64_Phdr *notes,
                          char text[BUILD_ID_TEXT_SIZE])
{
    uint64_t at = MIN(notes->p_offset, PAGE_BYTES);
    uint64_t end = at + MIN(notes->p_filesz, PAGE_BYTES - at);
    for (Elf64_Nhdr note; at + sizeof note <= end;) {
        memcpy(&note, page->bytes + at, sizeof note);
        uint64_t contents = at + sizeof note + roundup((uint64_t)note.n_namesz, 4);
        at = contents + roundup((uint64_t)note.n_descsz, 4);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && at <= end)
            build_id_text(page->bytes + contents, note.n_descsz, text);
    }
}

static void take_segment(struct loaded *loaded, const Elf64_Phdr *segment)
{
    struct module *module = &loaded->module;
    if (segment->p_type == PT_LOAD && module->end == 0)
        module->bias = module->start - rounddown(segment->p_vaddr, PAGE_BYTES);
    uint64_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
    if (segment->p_type == PT_TLS)
        loaded->tls_size = MIN(segment->p_memsz, UINT32_MAX);
    if (segment->p_type == PT_DYNAMIC)
        loaded->dynamic = start;
    if (segment->p_type != PT_LOAD || start < module->start || end < start || end > ADDRESS_LIMIT)
        return;
    module->end = MAX(module->end, roundup(end, PAGE_BYTES));
    if (segment->p_flags & PF_W)
        array_push(&loaded->data, (struct range){start, end});
}

static void add_module(struct modules *modules, const struct mapping *mapping)
{
    struct target *target = modules->target;
    struct loaded loaded = {.start = mapping->start,
                            .module = {.path = mapping->path, .start = mapping->start},
                            .name = file_name_of(mapping->path)};
    struct first_page page = {0};
    if (!read_first_page(target, mapping, &page, &loaded.module) ||
        memcmp(page.bytes, ELFMAG, SELFMAG) != 0 || page.header.e_phoff > PAGE_BYTES)
        return;
    char build_id[BUILD_ID_TEXT_SIZE] = "";
    Elf64_Phdr segment;
    for (size_t i = 0, at = page.header.e_phoff;
         i < page.header.e_phnum && at + sizeof segment <= PAGE_BYTES; i++, at += sizeof segment) {
        memcpy(&segment, page.bytes + at, sizeof segment);
        take_segment(&loaded, &segment);
        if (segment.p_type == PT_NOTE)
            take_build_id(&page, &segment, build_id);
    }
    /* A program may also map a binary just to read it. */
    const struct mapping *last =
        loaded.data.count ? target_mapping(target, array_last(&loaded.data)->start) : NULL;
    if (!last || last == mapping || (last->path != mapping->path && last->path[0])) {
        array_free(&loaded.data);
        return;
    }
    loaded.module.build_id = strings_add(&target->strings, build_id);
    loaded.module.is_program = target->entry >= mapping->start && target->entry < loaded.module.end;
    loaded.is_libc = starts_with(loaded.name, "libc.so") || starts_with(loaded.name, "libc-2.") ||
                     starts_with(loaded.name, "ld-");
    array_push(&modules->all, loaded);
}

static uint64_t first_link(const struct modules *modules)
{
    const struct loaded *program = module_at(modules, modules->target->entry);
    Elf64_Dyn entry;
    struct r_debug debug;
    for (size_t i = 0; program && program->dynamic && i < MOST_DYNAMIC_ENTRIES; i++) {
        if (!target_read(modules->target, program->dynamic + i * sizeof entry, &entry,
                         sizeof entry) ||
            entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == DT_DEBUG &&
            target_read(modules->target, entry.d_un.d_ptr, &debug, sizeof debug))
            return (uintptr_t)debug.r_map;
    }
    return 0;
}

/* The loader numbers the modules that have thread-local storage in the order of its list. */
static void number_tls(struct modules *modules)
{
    struct loaded *module = module_at(modules, modules->target->entry);
    if (module && module->tls_size)
        module->tls_id = 1;
    unsigned id = 0;
    struct link_map link = {.l_next = (struct link_map *)first_link(modules)};
    for (size_t i = 0; i < MOST_LINKS && link.l_next &&
                       target_read(modules->target, (uintptr_t)link.l_next, &link, sizeof link);
         i++) {
        module = module_at(modules, (uintptr_t)link.l_ld);
        if (module && module->tls_size)
            module->tls_id = ++id;
    }
}

void modules_find(struct modules *modules, struct target *target,
                  const struct symbol_options *options)
{
    *modules = (struct modules){.target = target, .skips_names = options->skip_names};
    locator_init(&modules->locator, options);
    if (target->proc_id)
        array_push(&modules->locator.pids, target->proc_id);
    array_each(mapping, &target->mappings) {
        bool is_free =
            modules->all.count == 0 || mapping->start >= array_last(&modules->all)->module.end;
        if (is_free && mapping->path[0] && mapping->offset == 0 && !mapping->is_shared &&
            !starts_with(mapping->path, "/dev/"))
            add_module(modules, mapping);
    }
    number_tls(modules);
}

void modules_free(struct modules *modules)
{
    array_each(module, &modules->all) {
        for (size_t kind = 0; kind < SYMBOL_KINDS; kind++)
            array_free(&module->symbols[kind]);
        elf_file_close(&module->files.binary);
        elf_file_close(&module->files.debug);
        elf_file_close(&module->files.alt);
        array_free(&module->data);
    }
    array_free(&modules->all);
    locator_free(&modules->locator);
}

struct loaded *module_at(const struct modules *modules, uint64_t address)
{
    struct loaded *all = modules->all.items;
    size_t below = count_starting_by(all, modules->all.count, sizeof *all, address);
    return below > 0 && address < all[below - 1].module.end ? &all[below - 1] : NULL;
}

static bool read_symbols(struct loaded *module, const struct elf_file *file, const char *name)
{
    Elf_Scn *section = elf_file_section(file, name);
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Shdr header;
    if (!data || !gelf_getshdr(section, &header))
        return false;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        enum symbol_kind kind = type == STT_OBJECT ? SYMBOL_OBJECT
                                : type == STT_TLS  ? SYMBOL_THREAD_LOCAL
                                : type == STT_FUNC ? SYMBOL_FUNCTION
                                                   : SYMBOL_KINDS;
        const char *text = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (kind != SYMBOL_KINDS && symbol.st_shndx != SHN_UNDEF && symbol.st_size && text)
            array_push(&module->symbols[kind],
                       (struct named_range){symbol.st_value, symbol.st_size, text});
    }
    return true;
}

/* Of several names for one address, the last is used: "exit" rather than "__GI_exit". */
static int compare_symbols(const void *a, const void *b)
{
    const struct named_range *left = a, *right = b;
    int order = compare_addresses(a, b);
    if (order == 0)
        order = (int)strspn(right->name, "_") - (int)strspn(left->name, "_");
    return order ? order : strcmp(right->name, left->name);
}

void module_open(struct modules *modules, struct loaded *module)
{
    if (module->is_open)
        return;
    module->is_open = true;
    struct module_files *files = &module->files;
    if (modules->skips_names) {
        if (elf_file_open(&files->binary, proc_path(modules->target->proc_id, "root").text,
                          module->module.path) &&
            strcmp(files->binary.build_id, module->module.build_id) != 0)
            elf_file_close(&files->binary);
        return;
    }
    locate_module(&modules->locator, &module->module, files);
    module->is_python = has_python(&files->binary);
    if (!read_symbols(module, &files->binary, ".symtab") &&
        !read_symbols(module, &files->debug, ".symtab")) {
        read_symbols(module, &files->binary, ".dynsym");
        module->is_stripped = files->binary.elf != NULL;
    }
    for (size_t kind = 0; kind < SYMBOL_KINDS; kind++)
        array_sort(&module->symbols[kind], compare_symbols);
}

const struct named_range *module_symbol(const struct loaded *module, enum symbol_kind kind,
                                        uint64_t place)
{
    const struct named_range *symbols = module->symbols[kind].items;
    size_t below = count_starting_by(symbols, module->symbols[kind].count, sizeof *symbols, place);
    return below && place - symbols[below - 1].start < symbols[below - 1].size ? &symbols[below - 1]
                                                                               : NULL;
}

const char *module_constants(const struct loaded *module, uint64_t address, size_t *size)
{
    Elf *elf = module->files.binary.elf;
    size_t file_size;
    const char *bytes = elf ? elf_rawfile(elf, &file_size) : NULL;
    GElf_Phdr segment;
    for (int i = 0; bytes && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t inside = address - module->module.bias - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz &&
            segment.p_offset < file_size && segment.p_filesz <= file_size - segment.p_offset) {
            *size = segment.p_filesz - inside;
            return bytes + segment.p_offset + inside;
        }
    }
    return NULL;
}

/* glibc's dynamic thread vector has two words for each module, and its length before it. */
uint64_t module_tls(const struct loaded *module, const struct image *image,
                    const struct thread *thread)
{
    if (!module->tls_id || !thread->pointer)
        return 0;
    uint64_t vector = image_word(image, thread->pointer + THREAD_VECTOR_OFFSET), length;
    if (!target_read(image->target, vector - 16, &length, sizeof length) || module->tls_id > length)
        return 0;
    uint64_t storage = image_word(image, vector + 16 * module->tls_id);
    return storage < ADDRESS_LIMIT ? storage : 0;
}
