#include "report/symbols/binary.h"

#include "report/symbols/icf.h"
#include "report/symbols/names.h"

static void read_segments(struct binary *binary, const struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            array_push(&binary->segments, segment);
    }
}

struct binary *binary_open(struct locator *locator, const struct module *module)
{
    struct binary *binary = xcalloc(1, sizeof *binary);
    struct module_files *files = &binary->files;
    locate_module(locator, module, files);

    /* A debug file does not say where the binary's bytes lay. */
    binary->takes_file_offsets = module->addresses_are_file_offsets;
    binary->found = files->binary.elf || (files->debug.elf && !binary->takes_file_offsets);
    if (binary->found) {
        read_segments(binary, &files->binary);
        bool use_debug = !files->binary.elf || elf_file_section(&files->debug, ".symtab");
        const struct elf_file *with_symbols = use_debug ? &files->debug : &files->binary;
        symbol_table_read(&binary->symbols, with_symbols);
        binary->linked_by_gold = elf_file_section(with_symbols, ".note.gnu.gold-version");
        binary->stripped =
            !elf_file_section(with_symbols, ".symtab") || binary->symbols.symbols.count == 0;
        /* Without the right dwz file, libdw would take any file of that name. */
        struct elf_file *dwarf = file_with_dwarf(files);
        if (dwarf && !files->lacks_alt) {
            binary->debug_info = debug_info_open(dwarf, &files->alt, &binary->strings);
            binary->has_unreadable_dwarf = !binary->debug_info;
        }
    }
    elf_file_close(&files->binary);
    elf_file_close(&files->debug);
    elf_file_close(&files->alt);
    return binary;
}

void binary_close(struct binary *binary)
{
    debug_info_close(binary->debug_info);
    symbol_table_free(&binary->symbols);
    array_free(&binary->segments);
    array_free(&binary->places);
    array_free(&binary->frames.all);
    map_free(&binary->resolved);
    strings_free(&binary->strings);
    free(binary);
}

/* Returns 0, where there is no code, for an offset that is not loaded. */
static uint64_t elf_address(const struct binary *binary, uint64_t address)
{
    if (!binary->takes_file_offsets)
        return address;
    array_each(segment, &binary->segments) {
        if (address - segment->p_offset < segment->p_filesz)
            return address - segment->p_offset + segment->p_vaddr;
    }
    return 0;
}

/* DWARF's word stands, but a library's source may call a function "_IO_new_fopen" and export it as
 * "fopen". */
static void name_outermost(struct binary *binary, struct function *function,
                           const struct symbol *symbol)
{
    if (!function->name)
        *function = symbol_function(&binary->symbols, symbol, &binary->strings);
    else if (function->name[0] == '_' && symbol->binding != STB_LOCAL &&
             !is_mangled(symbol_name(&binary->symbols, symbol)))
        function->name = symbol_function(&binary->symbols, symbol, &binary->strings).name;
}

static void resolve_new(struct binary *binary, struct addresses addresses)
{
    struct index_range *places = xcalloc(addresses.count, sizeof *places);
    if (binary->debug_info)
        debug_info_find(binary->debug_info, addresses, &binary->frames, places);
    const struct symbol **symbols = symbol_table_find(&binary->symbols, addresses);
    struct folding folding = {&binary->symbols, .strings = &binary->strings};
    if (binary->debug_info && binary->linked_by_gold)
        folding.claims = debug_info_claims(binary->debug_info, addresses);

    for (size_t i = 0; i < addresses.count; i++) {
        if (places[i].first == places[i].end) {
            array_push(&binary->frames.all, (struct source_frame){0});
            places[i] =
                (struct index_range){binary->frames.all.count - 1, binary->frames.all.count};
        }
        struct source_frame *outermost = &binary->frames.all.items[places[i].end - 1];
        if (symbols[i])
            name_outermost(binary, &outermost->function, symbols[i]);
        /* The lines and inlined calls of folded code are those of any one of its functions. */
        if (name_folded_code(&folding, addresses.items[i], symbols[i], &outermost->function)) {
            *outermost = (struct source_frame){.function = outermost->function};
            places[i].first = places[i].end - 1;
        }
        bool added;
        map_intern(&binary->resolved, &addresses.items[i], sizeof addresses.items[i], &added);
        if (added)
            array_push(&binary->places, places[i]);
    }
    array_free(&folding.claims.all);
    free(symbols);
    free(places);
}

void binary_resolve(struct binary *binary, struct addresses addresses)
{
    ARRAY(uint64_t) fresh = {0};
    for (size_t i = 0; i < addresses.count; i++) {
        uint64_t address = elf_address(binary, addresses.items[i]);
        if (map_find(&binary->resolved, &address, sizeof address) == MAP_ABSENT)
            array_push(&fresh, address);
    }
    if (binary->takes_file_offsets)
        array_sort(&fresh, compare_addresses);
    if (fresh.count > 0)
        resolve_new(binary, (struct addresses){fresh.items, fresh.count});
    array_free(&fresh);
}

const struct source_frame *binary_frames(const struct binary *binary, uint64_t address,
                                         size_t *count)
{
    address = elf_address(binary, address);
    struct index_range place =
        binary->places.items[map_find(&binary->resolved, &address, sizeof address)];
    *count = place.end - place.first;
    return &binary->frames.all.items[place.first];
}
