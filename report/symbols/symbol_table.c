#include "report/symbols/symbol_table.h"

#include "report/base/text.h"
#include "report/symbols/names.h"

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

static size_t add_name(struct symbol_table *table, const char *name)
{
    size_t offset = table->names.count, size = strlen(name) + 1;
    array_reserve(&table->names, offset + size);
    memcpy(table->names.items + offset, name, size);
    table->names.count += size;
    return offset;
}

/* Of a function's aliases, callers know "strdup" and not "__strdup", "fopen" and not "fopen64". */
static int compare_symbols(const void *left, const void *right, void *table)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    const char *a_name = symbol_name(table, a), *b_name = symbol_name(table, b);
    return (a->binding == STB_LOCAL) - (b->binding == STB_LOCAL)
               ?: (int)(strspn(a_name, "_") - strspn(b_name, "_"))
               ?: (int)(strcspn(a_name, "@") - strcspn(b_name, "@"))
               ?: strcmp(a_name, b_name);
}

static void add_symbols(struct symbol_table *table, Dwfl_Module *module)
{
    struct map files = {0};
    ARRAY(uint32_t) copies = {0};
    size_t file = add_name(table, "");
    uint32_t copy = 0;
    int count = dwfl_module_getsymtab(module);
    for (int i = 1; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL, NULL);
        int type = name ? GELF_ST_TYPE(entry.st_info) : STT_SECTION;
        if (type == STT_FILE) {
            file = add_name(table, file_name_of(name));
            uint32_t index =
                map_intern(&files, file_name_of(name), strlen(file_name_of(name)), NULL);
            while (copies.count <= index)
                array_push(&copies, 0);
            copy = copies.items[index]++;
        }
        if ((type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) && name[0] &&
            entry.st_size > 0 && entry.st_shndx != SHN_UNDEF)
            array_push(&table->symbols,
                       (struct symbol){address, entry.st_size, add_name(table, name), file, copy,
                                       GELF_ST_BIND(entry.st_info),
                                       GELF_ST_VISIBILITY(entry.st_other) == STV_HIDDEN});
    }
    if (table->symbols.count > 1)
        qsort_r(table->symbols.items, table->symbols.count, sizeof(struct symbol), compare_symbols,
                table);
    map_free(&files);
    array_free(&copies);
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
    map_free(&table->externals);
}

/* The linker makes a hidden symbol local, and may list it under any file or none. */
static bool may_be_static(const struct symbol_table *table, const struct symbol *symbol)
{
    return symbol->binding == STB_LOCAL && !symbol->hidden && table->names.items[symbol->file];
}

/* A clone, such as "grow.cold", is local even when its function is not. */
static bool is_clone_of_external(struct symbol_table *table, const struct symbol *clone)
{
    const char *name = symbol_name(table, clone);
    size_t size = strcspn(name, ".");
    if (!name[size])
        return false;
    for (size_t i = table->externals.keys.count ? table->symbols.count : 0;
         i < table->symbols.count; i++) {
        const char *other = symbol_name(table, &table->symbols.items[i]);
        if (!may_be_static(table, &table->symbols.items[i]))
            map_intern(&table->externals, other, strlen(other), NULL);
    }
    return map_find(&table->externals, name, size) != MAP_ABSENT;
}

struct function symbol_function(struct symbol_table *table, const struct symbol *symbol,
                                struct strings *strings)
{
    const char *name = symbol_name(table, symbol), *file = table->names.items + symbol->file;
    char *plain = plain_name(name);
    struct function function = {strings_add(strings, plain), .linkage = LINKAGE_EXTERNAL};
    free(plain);
    const char *number = strstr(name, ".lto_priv."); /* GCC's; Clang's is a bare ".1" */
    if (is_mangled(name) && !has_internal_linkage(name)) {
        function.linkage = symbol->binding == STB_GLOBAL ? LINKAGE_EXTERNAL : LINKAGE_VAGUE;
    } else if (number || (symbol->binding == STB_LOCAL && strcmp(file, "ld-temp.o") == 0)) {
        /* LTO forgets the files, and numbers the namesakes. */
        number = strchr(number ? number + 1 : name, '.');
        function.linkage = LINKAGE_UNKNOWN;
        function.column = number ? strtoul(number + 1, NULL, 10) : 0;
    } else if (may_be_static(table, symbol) && !is_clone_of_external(table, symbol)) {
        function.linkage = LINKAGE_INTERNAL;
        function.file = strings_add(strings, file);
        function.column = symbol->copy;
    }
    return function;
}

const struct symbol **symbol_table_find(const struct symbol_table *table,
                                        struct addresses addresses)
{
    const struct symbol **found = xcalloc(addresses.count, sizeof *found);
    array_each(symbol, &table->symbols) {
        struct index_range inside =
            addresses_within(addresses, symbol->start, symbol->start + symbol->size);
        for (size_t i = inside.first; i < inside.end; i++) {
            if (!found[i] || symbol->start > found[i]->start)
                found[i] = symbol;
        }
    }
    return found;
}
