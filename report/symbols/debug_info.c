/* libdw's look-ups by address need .debug_aranges, which Clang and rustc may leave out, and walk a
 * unit again for each address. Here each unit takes the addresses in its ranges, and one walk over
 * its DIEs finds the innermost function around every one of them. */
#include "report/symbols/debug_info.h"

#include "report/base/text.h"
#include "report/symbols/vanished.h"

#include <dwarf.h>

enum { DEPTH_LIMIT = 1000 };

/* Linkers leave the description of code that they discard, and move it to address 0 or 1. */
enum { DISCARDED_ADDRESS = 1 };

struct debug_info {
    struct elf_file file, alt_file;
    Dwarf *dwarf, *alt;
    char folder[PATH_MAX]; /* of the file */
    struct dwarf_names names;
};

/* A function or an inlined call. Scopes are numbered from 1, and 0 is none. */
struct scope {
    Dwarf_Die die;
    size_t caller; /* the scope that it was inlined into */
};

/* One unit's part of a search. */
struct unit {
    Dwarf_Die cu_die;
    const char *comp_dir;
    Dwarf_Files *files;
    uint64_t discarded_end; /* below this, its lines may be those of discarded code */
    struct addresses addresses;
    size_t *innermost; /* a scope for each address */
    size_t unplaced;   /* how many of those are still 0 */
    ARRAY(struct scope) scopes;
    struct vanished vanished;
};

/* libdw inflates every compressed section that it knows, as soon as it opens a file. */
static void hide_unused_sections(struct elf_file *file)
{
    static const char *const unused[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                         ".debug_macinfo", ".debug_frame",    ".debug_aranges",
                                         ".debug_pubnames"};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        Elf_Scn *section = elf_file_section(file, unused[i]);
        GElf_Shdr header;
        if (gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

static Dwarf *begin_dwarf(struct elf_file *file)
{
    hide_unused_sections(file);
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    elf_file_detach(file);
    return dwarf;
}

static bool is_readable(struct debug_info *info)
{
    /* libdw passes over a section that it cannot inflate, and the file then has no units. It also
     * looks in the wrong file for the DIEs that `dwz --dwarf-5` moved out. */
    Dwarf_CU *first;
    return dwarf_get_units(info->dwarf, NULL, &first, NULL, NULL, NULL, NULL) == 0 &&
           (info->alt || !info->alt_file.elf) && !elf_file_section(&info->file, ".debug_sup");
}

struct debug_info *debug_info_open(struct elf_file *file, struct elf_file *alt,
                                   struct strings *strings)
{
    struct debug_info *info = xcalloc(1, sizeof *info);
    info->file = *file;
    info->alt_file = *alt;
    *file = *alt = (struct elf_file){0};
    info->names.strings = strings;
    elf_file_folder(&info->file, info->folder);

    info->dwarf = begin_dwarf(&info->file);
    info->alt = begin_dwarf(&info->alt_file);
    if (!is_readable(info)) {
        debug_info_close(info);
        return NULL;
    }
    if (info->alt)
        dwarf_setalt(info->dwarf, info->alt);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    dwarf_names_free(&info->names);
    dwarf_end(info->dwarf);
    dwarf_end(info->alt);
    elf_file_close(&info->file);
    elf_file_close(&info->alt_file);
    free(info);
}

/* Steps through the addresses in each of a DIE's ranges. Start with a zeroed cursor. */
struct range_cursor {
    ptrdiff_t offset;
    Dwarf_Addr base;
    struct index_range inside;
};

static bool next_range(Dwarf_Die *die, struct addresses addresses, struct range_cursor *cursor)
{
    Dwarf_Addr start, end;
    while ((cursor->offset = dwarf_ranges(die, cursor->offset, &cursor->base, &start, &end)) > 0) {
        if (start <= DISCARDED_ADDRESS)
            continue;
        cursor->inside = addresses_within(addresses, start, end);
        if (cursor->inside.first < cursor->inside.end)
            return true;
    }
    return false;
}

/* Moves the caller's addresses that lie in this DIE into a new scope. Returns it, or 0. */
static size_t enter_scope(struct unit *unit, Dwarf_Die *die, size_t caller)
{
    size_t scope = unit->scopes.count + 1, taken = 0;
    for (struct range_cursor cursor = {0}; next_range(die, unit->addresses, &cursor);) {
        for (size_t i = cursor.inside.first; i < cursor.inside.end; i++) {
            if (unit->innermost[i] == caller) {
                unit->innermost[i] = scope;
                taken++;
            }
        }
    }
    if (taken == 0)
        return 0;
    if (caller == 0)
        unit->unplaced -= taken;
    array_push(&unit->scopes, (struct scope){*die, caller});
    return scope;
}

static void find_inlined_calls(struct unit *unit, Dwarf_Die *parent, size_t caller, int depth)
{
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT)
        return;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        size_t scope = 0;
        if (tag == DW_TAG_inlined_subroutine)
            scope = enter_scope(unit, &die, caller);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                 tag == DW_TAG_catch_block)
            scope = caller;
        if (scope)
            find_inlined_calls(unit, &die, scope, depth + 1);
    }
}

/* Most of a unit describes types, and few functions are defined inside those or inside other
 * functions. Only a `thorough` walk looks there. */
static void find_functions(struct unit *unit, Dwarf_Die *parent, bool thorough, int depth)
{
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT)
        return;
    for (int end = dwarf_child(parent, &die); !end && unit->unplaced > 0;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        size_t scope = tag == DW_TAG_subprogram ? enter_scope(unit, &die, 0) : 0;
        if (scope)
            find_inlined_calls(unit, &die, scope, depth + 1);
        if (thorough || tag == DW_TAG_namespace || tag == DW_TAG_module)
            find_functions(unit, &die, thorough, depth + 1);
    }
}

static const char *string_attribute(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr(die, attribute, &value));
}

static Dwarf_Word udata_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Word otherwise)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, attribute, &value), &number) == 0 ? number : otherwise;
}

static bool is_special_file(const char *base, const char *folder, const char *name)
{
    char *path = name[0] == '/'     ? xstrdup(name)
                 : folder[0] == '/' ? xasprintf("%s/%s", folder, name)
                                    : xasprintf("%s/%s/%s", base, folder, name);
    struct stat status;
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    free(path);
    return special;
}

/* With split DWARF, a unit's DIEs are in a .dwo file. libdw opens that itself and checks its
 * id, but would wait for ever on a FIFO in either of the places where it looks. */
static Dwarf_Die split_unit_of(const struct debug_info *info, struct unit *unit)
{
    const char *name = string_attribute(&unit->cu_die, DW_AT_dwo_name);
    if (!name)
        name = string_attribute(&unit->cu_die, DW_AT_GNU_dwo_name);
    if (!name || is_special_file(info->folder, "", name) ||
        is_special_file(info->folder, unit->comp_dir, name))
        return unit->cu_die;
    Dwarf_Die split;
    bool found = dwarf_cu_info(unit->cu_die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0;
    return found && split.addr ? split : unit->cu_die;
}

static const char *source_path(struct debug_info *info, const char *comp_dir, const char *file)
{
    if (!file)
        return NULL;
    if (file[0] == '/' || !comp_dir || comp_dir[0] != '/')
        return strings_add(info->names.strings, file);
    char *path = xasprintf("%s/%s", comp_dir, strncmp(file, "./", 2) == 0 ? file + 2 : file);
    const char *kept = strings_add(info->names.strings, path);
    free(path);
    return kept;
}

/* Each unit has its own way to a header: "/src/a/../list.h", "/src/./list.h". */
static const char *normalized(struct strings *strings, const char *path)
{
    char *copy = xstrdup(path);
    normalize_path(copy);
    path = strings_add(strings, copy);
    free(copy);
    return path;
}

/* With LTO and dwz, the DIE that names the file lies in another unit, whose file table applies. */
static struct function function_of(struct debug_info *info, struct unit *unit, Dwarf_Die *die)
{
    struct function function = {.name = dwarf_function_name(&info->names, die)};
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die cu_die = unit->cu_die;
    Dwarf_Files *files = unit->files;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &cu_die, NULL, NULL, NULL, NULL, NULL, NULL) ||
        (attribute.cu != die->cu && dwarf_getsrcfiles(&cu_die, &files, NULL) != 0))
        return function;
    const char *comp_dir = string_attribute(&cu_die, DW_AT_comp_dir) ?: unit->comp_dir,
               *source = dwarf_diename(&cu_die);
    function.file = source_path(info, comp_dir, dwarf_filesrc(files, index, NULL, NULL));
    if (!function.file)
        return function;
    function.file = normalized(info->names.strings, function.file);
    function.linkage = !source || strcmp(file_name_of(function.file), file_name_of(source)) != 0
                           ? LINKAGE_VAGUE
                       : dwarf_hasattr_integrate(die, DW_AT_external) ? LINKAGE_EXTERNAL
                                                                      : LINKAGE_INTERNAL;
    return function;
}

/* A large discarded function reaches from address 0 into real code. libdw sorts a unit's lines by
 * address, so there the two cannot be told apart. */
static uint64_t end_of_discarded_code(Dwarf_Die *cu_die)
{
    Dwarf_Addr base, start, end, highest = 0;
    for (ptrdiff_t offset = 0; (offset = dwarf_ranges(cu_die, offset, &base, &start, &end)) > 0;) {
        if (start <= DISCARDED_ADDRESS && end > highest)
            highest = end;
    }
    return highest;
}

static struct source_frame line_at(struct debug_info *info, struct unit *unit, uint64_t address)
{
    Dwarf_Line *row =
        address < unit->discarded_end ? NULL : dwarf_getsrc_die(&unit->cu_die, address);
    int line = 0, column = 0;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0)
        return (struct source_frame){0};
    const char *file = source_path(info, unit->comp_dir, dwarf_linesrc(row, NULL, NULL));
    return (struct source_frame){.file = file, line, column};
}

static struct source_frame call_site_of(struct debug_info *info, struct unit *unit, Dwarf_Die *call)
{
    const char *file =
        dwarf_filesrc(unit->files, udata_attribute(call, DW_AT_call_file, UINT32_MAX), NULL, NULL);
    return (struct source_frame){.file = source_path(info, unit->comp_dir, file),
                                 udata_attribute(call, DW_AT_call_line, 0),
                                 udata_attribute(call, DW_AT_call_column, 0)};
}

static struct index_range add_frames(struct debug_info *info, struct unit *unit, size_t index,
                                     struct source_frames *frames)
{
    size_t first = frames->all.count;
    struct source_frame frame = line_at(info, unit, unit->addresses.items[index]);
    if (unit->innermost[index] == 0 && frame.file)
        array_push(&frames->all, frame);
    for (size_t number = unit->innermost[index]; number != 0;) {
        struct scope *scope = &unit->scopes.items[number - 1];
        frame.function = function_of(info, unit, &scope->die);
        if (scope->caller && frame.function.linkage == LINKAGE_INTERNAL)
            frame.function.name = name_with_vanished(&unit->vanished, &info->names, &scope->die);
        if (!frame.function.file && frame.file) { /* as for lambdas and implicit constructors */
            frame.function.file = normalized(info->names.strings, frame.file);
            frame.function.linkage = LINKAGE_VAGUE;
        }
        number = scope->caller;
        if (frame.function.name || number == 0)
            array_push(&frames->all, frame);
        if (number != 0)
            frame = call_site_of(info, unit, &scope->die);
    }
    return (struct index_range){first, frames->all.count};
}

static struct unit unit_of(Dwarf_Die *cu_die, struct addresses addresses)
{
    struct unit unit = {*cu_die, string_attribute(cu_die, DW_AT_comp_dir) ?: "",
                        .addresses = addresses};
    if (dwarf_getsrcfiles(cu_die, &unit.files, NULL) != 0)
        unit.files = NULL;
    return unit;
}

static void place_addresses(struct debug_info *info, struct unit *unit)
{
    unit->discarded_end = end_of_discarded_code(&unit->cu_die);
    unit->innermost = xcalloc(unit->addresses.count, sizeof *unit->innermost);
    unit->unplaced = unit->addresses.count;
    array_reserve(&unit->scopes, unit->addresses.count);

    Dwarf_Die unit_die = split_unit_of(info, unit);
    find_functions(unit, &unit_die, false, 0);
    find_functions(unit, &unit_die, true, 0);
}

static void search_unit(struct debug_info *info, Dwarf_Die *cu_die, struct addresses addresses,
                        struct source_frames *frames, struct index_range *found)
{
    ARRAY(uint64_t) indices = {0};
    for (struct range_cursor cursor = {0}; next_range(cu_die, addresses, &cursor);) {
        for (size_t i = cursor.inside.first; i < cursor.inside.end; i++) {
            if (found[i].first == found[i].end)
                array_push(&indices, i);
        }
    }
    if (indices.count == 0)
        return;
    array_sort(&indices, compare_addresses);
    uint64_t *own = xcalloc(indices.count, sizeof *own);
    for (size_t i = 0; i < indices.count; i++)
        own[i] = addresses.items[indices.items[i]];

    struct unit unit = unit_of(cu_die, (struct addresses){own, indices.count});
    place_addresses(info, &unit);
    for (size_t i = 0; i < indices.count; i++)
        found[indices.items[i]] = add_frames(info, &unit, i, frames);

    array_free(&unit.scopes);
    array_free(&unit.vanished.functions);
    free(unit.innermost);
    free(own);
    array_free(&indices);
}

void debug_info_find(struct debug_info *info, struct addresses addresses,
                     struct source_frames *frames, struct index_range *found)
{
    Dwarf_Die cu_die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &cu_die, NULL) == 0;) {
        if (cu_die.addr)
            search_unit(info, &cu_die, addresses, frames, found);
    }
}

static void add_claims(struct debug_info *info, struct unit *unit, Dwarf_Die *parent,
                       struct claims *claims, int depth)
{
    Dwarf_Die die;
    for (int end = depth > DEPTH_LIMIT || dwarf_child(parent, &die); !end;
         end = dwarf_siblingof(&die, &die)) {
        for (struct range_cursor at = {0};
             dwarf_tag(&die) == DW_TAG_subprogram && next_range(&die, unit->addresses, &at);) {
            for (size_t i = at.inside.first; i < at.inside.end; i++)
                array_push(&claims->all,
                           (struct claim){unit->addresses.items[i], function_of(info, unit, &die)});
        }
        add_claims(info, unit, &die, claims, depth + 1);
    }
}

struct claims debug_info_claims(struct debug_info *info, struct addresses addresses)
{
    struct claims claims = {0};
    Dwarf_Die cu_die;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(info->dwarf, cu, &cu, NULL, NULL, &cu_die, NULL) == 0;) {
        if (!cu_die.addr || !next_range(&cu_die, addresses, &(struct range_cursor){0}))
            continue;
        struct unit unit = unit_of(&cu_die, addresses);
        Dwarf_Die unit_die = split_unit_of(info, &unit);
        add_claims(info, &unit, &unit_die, &claims, 0);
    }
    array_sort(&claims.all, compare_addresses);
    return claims;
}
