#include "report/symbols/symbol_table.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

/* libdw's own search would open any path that the file names. Ours is in locate.c. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base;
    (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

static void add_symbols(struct symbol_table *table, Dwfl_Module *module)
{
    int count = dwfl_module_getsymtab(module);
    for (int i = 1; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL, NULL);
        if (!name || !name[0] || entry.st_size == 0 || entry.st_shndx == SHN_UNDEF)
            continue;
        int type = GELF_ST_TYPE(entry.st_info);
        if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
            continue;
        array_push(&table->symbols, (struct symbol){address, entry.st_size, table->names.count,
                                                    GELF_ST_BIND(entry.st_info) != STB_LOCAL});
        size_t size = strlen(name) + 1;
        array_reserve(&table->names, table->names.count + size);
        memcpy(table->names.items + table->names.count, name, size);
        table->names.count += size;
    }
}

void symbol_table_read(struct symbol_table *table, const struct elf_file *file)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    /* An object file has no addresses yet, and libdw would ask a callback to choose them. */
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || header.e_type == ET_REL)
        return;
    Dwfl *session = dwfl_begin(&callbacks);
    int fd = session ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (fd >= 0) {
        Dwfl_Module *module = dwfl_report_elf(session, "", "", fd, 0, true);
        dwfl_report_end(session, NULL, NULL);
        if (module)
            add_symbols(table, module);
        else
            close(fd);
    }
    dwfl_end(session);
}

void symbol_table_free(struct symbol_table *table)
{
    array_free(&table->symbols);
    array_free(&table->names);
}

/* Of a function's aliases, callers know "strdup" and not "__strdup", "fopen" and not "fopen64". */
static bool is_better(const struct symbol_table *table, const struct symbol *a,
                      const struct symbol *b)
{
    if (a->start != b->start)
        return a->start > b->start;
    if (a->exported != b->exported)
        return a->exported;
    const char *a_name = symbol_name(table, a), *b_name = symbol_name(table, b);
    if (strspn(a_name, "_") != strspn(b_name, "_"))
        return strspn(a_name, "_") < strspn(b_name, "_");
    if (strcspn(a_name, "@") != strcspn(b_name, "@"))
        return strcspn(a_name, "@") < strcspn(b_name, "@");
    return strcmp(a_name, b_name) < 0;
}

const struct symbol **symbol_table_find(const struct symbol_table *table,
                                        struct addresses addresses)
{
    const struct symbol **found = xcalloc(addresses.count, sizeof *found);
    array_each(symbol, &table->symbols) {
        struct index_range inside =
            addresses_within(addresses, symbol->start, symbol->start + symbol->size);
        for (size_t i = inside.first; i < inside.end; i++) {
            if (!found[i] || is_better(table, symbol, found[i]))
                found[i] = symbol;
        }
    }
    return found;
}
