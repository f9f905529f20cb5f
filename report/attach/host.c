#include "report/attach/host.h"

#include "format/hooks.h"
#include "report/attach/allocators.h"
#include "report/base/text.h"
#include "report/input/memory_map.h"
#include "report/input/proc.h"
#include "report/input/running.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define LIBRARY_NAME "libheapprof.so"
#define LOADER_NAME "ld-linux"

enum {
    SEGMENT_LIMIT = 64,
    NAMES_LIMIT = 1 << 20, /* no allocator has so many, and reading them would page them in */
    LOADING_WAIT_MS = 2000,
};

ssize_t host_read_some(const struct host *host, uint64_t address, void *bytes, size_t size)
{
    return pread(host->memory, bytes, size, (off_t)address);
}

bool host_read(const struct host *host, uint64_t address, void *bytes, size_t size)
{
    return host_read_some(host, address, bytes, size) == (ssize_t)size;
}

bool host_write(const struct host *host, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(host->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool host_is_gone(const struct host *host, struct error *error)
{
    return fail(error, "%s has ended, or has executed another program", host->name);
}

uint64_t function_address(const struct host_module *module, const char *name)
{
    const struct symbol *symbol = function_named(&module->functions, name);
    return symbol ? module->bias + symbol->start : 0;
}

const struct host_module *host_module_at(const struct host *host, uint64_t address)
{
    array_each(module, &host->modules) {
        if (address >= module->start && address < module->end)
            return module;
    }
    return NULL;
}

/* The dynamic section's entries that say where the symbols are. */
struct tables {
    uint64_t symbols, names, names_size, soname, hash, gnu_hash;
};

static struct tables read_tables(const struct host *host, uint64_t bias, uint64_t dynamic)
{
    struct tables tables = {0};
    for (Elf64_Dyn entry; host_read(host, dynamic, &entry, sizeof entry) && entry.d_tag != DT_NULL;
         dynamic += sizeof entry) {
        /* The loader adds the bias itself, unless the section is read-only. */
        uint64_t value = entry.d_un.d_val, address = value < bias ? value + bias : value;
        tables.symbols = entry.d_tag == DT_SYMTAB ? address : tables.symbols;
        tables.names = entry.d_tag == DT_STRTAB ? address : tables.names;
        tables.hash = entry.d_tag == DT_HASH ? address : tables.hash;
        tables.gnu_hash = entry.d_tag == DT_GNU_HASH ? address : tables.gnu_hash;
        tables.names_size = entry.d_tag == DT_STRSZ ? value : tables.names_size;
        tables.soname = entry.d_tag == DT_SONAME ? value : tables.soname;
    }
    return tables;
}

/* Only the hash table tells: the symbols end with its last chain. */
static uint32_t count_symbols(const struct host *host, const struct tables *tables)
{
    uint32_t header[4], last = 0;
    if (!tables->gnu_hash)
        return host_read(host, tables->hash, header, sizeof header) ? header[1] : 0;
    if (!host_read(host, tables->gnu_hash, header, sizeof header) || header[0] > NAMES_LIMIT)
        return 0;
    uint64_t buckets_at = tables->gnu_hash + sizeof header + header[2] * sizeof(uint64_t);
    uint32_t *buckets = xcalloc(header[0] + 1, sizeof *buckets);
    if (host_read(host, buckets_at, buckets, header[0] * sizeof *buckets)) {
        for (uint32_t i = 0; i < header[0]; i++)
            last = MAX(last, buckets[i]);
    }
    free(buckets);
    uint64_t chains = buckets_at + ((int64_t)header[0] - header[1]) * sizeof last;
    for (uint32_t hash; last && host_read(host, chains + last * sizeof hash, &hash, sizeof hash);
         last++) {
        if (hash & 1)
            return last + 1;
    }
    return 0;
}

static void take_symbol(struct host_module *module, const Elf64_Sym *symbol)
{
    const char *name = module->functions.names.items + symbol->st_name;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        array_push(&module->functions.symbols, (struct symbol){.start = symbol->st_value,
                                                               .size = symbol->st_size,
                                                               .name = symbol->st_name});
    else if (strcmp(name, "errno") == 0)
        module->errno_offset = symbol->st_value;
    else if (strcmp(name, "__libc_dlerror_result") == 0)
        module->dlerror_offset = symbol->st_value;
    else if (strcmp(name, ATTACHMENT_POINTER) == 0)
        module->attachment_pointer = module->bias + symbol->st_value;
    else if (strcmp(name, "_r_debug") == 0)
        module->loader_state = module->bias + symbol->st_value;
}

static void read_symbols(const struct host *host, struct host_module *module, uint64_t dynamic)
{
    struct tables tables = read_tables(host, module->bias, dynamic);
    if (tables.soname)
        host_read(host, tables.names + tables.soname, module->soname, sizeof module->soname - 1);
    uint32_t count = tables.names_size <= NAMES_LIMIT ? count_symbols(host, &tables) : 0;
    if (count == 0 || count > NAMES_LIMIT)
        return;
    struct symbol_table *table = &module->functions;
    Elf64_Sym *symbols = xcalloc(count, sizeof *symbols);
    table->names.items = xcalloc(tables.names_size + 1, 1);
    table->names.count = table->names.capacity = tables.names_size + 1;
    if (host_read(host, tables.symbols, symbols, count * sizeof *symbols) &&
        host_read(host, tables.names, table->names.items, tables.names_size)) {
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
            if (symbol->st_shndx != SHN_UNDEF && symbol->st_name < tables.names_size)
                take_symbol(module, symbol);
        }
    }
    array_sort(&table->symbols, compare_addresses);
    free(symbols);
}

static void read_program_symbols(const struct host *host, struct host_module *module)
{
    struct elf_file file;
    if (!elf_file_open(&file, NULL, proc_path(host->living, "exe").text))
        return;
    symbol_table_free(&module->functions);
    module->functions = (struct symbol_table){0};
    symbol_table_read(&module->functions, &file);
    elf_file_close(&file);
}

/* Returns the address of the dynamic section. */
static uint64_t take_segments(struct host_module *module, const Elf64_Phdr *segments, size_t count)
{
    uint64_t dynamic = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type == PT_LOAD && module->end == 0)
            module->bias = module->start - (segment->p_vaddr & -(uint64_t)PAGE);
        uint64_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD) {
            if ((start & -(uint64_t)PAGE) < module->slack.end)
                module->slack = (struct span_of_code){0};
            if (segment->p_flags == (PF_R | PF_X))
                module->slack = (struct span_of_code){roundup(end, 16), roundup(end, PAGE)};
            module->end = end;
        }
        dynamic = segment->p_type == PT_DYNAMIC ? segment->p_vaddr : dynamic;
        if (segment->p_type == PT_GNU_EH_FRAME)
            module->unwind_index = start;
    }
    return dynamic ? module->bias + dynamic : 0;
}

static bool read_module(const struct host *host, struct host_module *module, uint64_t code)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENT_LIMIT];
    if (!host_read(host, module->start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_X86_64 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > SEGMENT_LIMIT ||
        !host_read(host, module->start + header.e_phoff, segments,
                   header.e_phnum * sizeof *segments))
        return false;
    uint64_t dynamic = take_segments(module, segments, header.e_phnum);
    if (code >= module->end)
        return false;
    if (dynamic)
        read_symbols(host, module, dynamic);
    if (module->is_program)
        read_program_symbols(host, module);
    module->has_allocator = strcmp(module->soname, LIBRARY_NAME) != 0 &&
                            !starts_with(module->soname, LOADER_NAME) &&
                            has_allocator(&module->functions);
    module->is_to_hook = module->has_allocator &&
                         (!module->is_program || find_linked_allocator(&module->functions).name[0]);
    return true;
}

static void forget_modules(struct host *host)
{
    array_each(module, &host->modules)
        symbol_table_free(&module->functions);
    array_free(&host->modules);
    host->program = host->loader = host->libc = host->library = NULL;
}

static void find_roles(struct host *host)
{
    array_each(module, &host->modules) {
        host->program = module->is_program ? module : host->program;
        host->loader = starts_with(module->soname, LOADER_NAME) ? module : host->loader;
        host->library = strcmp(module->soname, LIBRARY_NAME) == 0 ? module : host->library;
    }
    /* dlmopen loads further copies. The first lies next to the loader. */
    array_each(module, &host->modules) {
        if (host->loader && strcmp(module->soname, "libc.so.6") == 0 &&
            (!host->libc || llabs((long long)(module->start - host->loader->start)) <
                                llabs((long long)(host->libc->start - host->loader->start))))
            host->libc = module;
    }
}

/* The first three are never unloaded. */
static uint64_t find_spare_code(const struct host *host)
{
    const struct host_module *best[] = {host->libc, host->loader, host->program};
    for (size_t i = 0; i < COUNT_OF(best) + host->modules.count; i++) {
        const struct host_module *module =
            i < COUNT_OF(best) ? best[i] : &host->modules.items[i - COUNT_OF(best)];
        if (module && !starts_with(module->soname, "linux-vdso") &&
            module->slack.end - module->slack.start >= SPARE_CODE_SIZE)
            return module->slack.end - SPARE_CODE_SIZE;
    }
    return 0;
}

static bool survey(struct host *host, struct error *error)
{
    struct memory_map map;
    if (!memory_map_open(&map, host->living))
        return host_is_gone(host, error);
    forget_modules(host);
    char program[PATH_MAX];
    proc_program(host->living, program);
    /* A module is a file's start, and then code from the same file. Others are mapped as data. */
    struct region first = {0};
    for (struct region region; memory_map_next(&map, &region);) {
        bool is_file = region.inode != 0 || strcmp(region.path, "[vdso]") == 0;
        if (is_file && region.offset == 0 &&
            !(first.start && first.inode == region.inode && first.end == region.start))
            first = region;
        if (!is_file || !region.is_code || !first.start || region.inode != first.inode)
            continue;
        struct host_module module = {.start = first.start,
                                     .is_program = strcmp(region.path, program) == 0,
                                     .is_musl = strstr(region.path, "ld-musl-") ||
                                                ends_with(region.path, "-musl/libc.so")};
        if (read_module(host, &module, region.start))
            array_push(&host->modules, module);
        first.start = 0;
    }
    memory_map_close(&map);
    find_roles(host);
    host->spare_code = find_spare_code(host);
    return true;
}

uint64_t host_room_near(const struct host *host, const struct host_module *module, size_t size)
{
    enum { LOWEST_ADDRESS = 1 << 20, REACH = INT32_MAX };
    struct memory_map map;
    if (!memory_map_open(&map, host->living))
        return 0;
    uint64_t below = 0, above = 0, free_from = LOWEST_ADDRESS;
    for (struct region region; !above && memory_map_next(&map, &region);
         free_from = MAX(free_from, region.end)) {
        if (region.start < free_from + size)
            continue;
        if (region.start <= module->start)
            below = region.start - size;
        else if (free_from >= module->end)
            above = free_from;
    }
    memory_map_close(&map);
    if (below && module->end - below < REACH)
        return below;
    return above && !module->is_program && above + size - module->start < REACH ? above : 0;
}

bool host_loaded_before(const struct host *host, const struct host_module *first,
                        const struct host_module *second)
{
    struct r_debug state = {0};
    host_read(host, host->loader->loader_state, &state, sizeof state);
    struct link_map image = {.l_next = state.r_map};
    for (size_t i = 0;
         i <= host->modules.count && host_read(host, (uintptr_t)image.l_next, &image, sizeof image);
         i++) {
        if (image.l_addr == first->bias || image.l_addr == second->bias)
            return image.l_addr == first->bias;
    }
    return false;
}

/* As in a program that has only just been executed. */
static bool is_loading(const struct host *host)
{
    struct r_debug state;
    return host->loader &&
           (!host->libc || (host_read(host, host->loader->loader_state, &state, sizeof state) &&
                            state.r_state != RT_CONSISTENT && !host->library));
}

static bool check_kind(const struct host *host, struct error *error)
{
    array_each(module, &host->modules) {
        if (module->is_musl)
            return fail_with_hint(error, "The library needs glibc. Build the program against that.",
                                  "%s uses musl, so it cannot be profiled", host->name);
    }
    if (host->modules.count == 0)
        return fail(error, "%s is not an x86-64 program, so it cannot be attached to", host->name);
    if (!host->loader)
        return fail_with_hint(error, "No library can be loaded into it. Link it dynamically.",
                              "%s is statically linked, so it cannot be profiled", host->name);
    if (!host->libc || !function_address(host->libc, "dlopen") ||
        !(function_address(host->loader, "_dl_find_object") ||
          function_address(host->libc, "_dl_find_object")))
        return fail(error, "%s does not use glibc 2.35 or later, which the library needs",
                    host->name);
    return true;
}

bool host_open(struct host *host, pid_t pid, struct error *error)
{
    long group = proc_status_number(pid, "Tgid");
    *host = (struct host){.pid = group > 0 ? (pid_t)group : pid, .memory = -1};
    host->living = (pid_t)living_thread(host->pid);
    char program[PATH_MAX];
    bool has_program = proc_program_as_run(host->living, program);
    snprintf(host->name, sizeof host->name, has_program ? "%.64s (%d)" : "%.64s %d",
             has_program ? file_name_of(program) : "process", host->pid);

    host->memory = open(proc_path(host->living, "mem").text, O_RDWR | O_CLOEXEC);
    if (host->memory < 0)
        return explain_refusal(host->living, host->name, errno, "attach to it", error);
    if (proc_status_number(host->living, "TracerPid") > 0)
        return explain_refusal(host->living, host->name, EPERM, "attach to it", error);
    if (!has_program)
        return explain_refusal(host->living, host->name, ESRCH, "attach to it", error);
    for (int waited = 0; survey(host, error); waited += 20) {
        if (!is_loading(host) || waited >= LOADING_WAIT_MS || (host->libc && waited >= 100))
            return check_kind(host, error);
        usleep(20 * 1000);
    }
    return false;
}
