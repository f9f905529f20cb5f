#include "report/attach/allocators.h"

#include "report/base/text.h"

enum { FUNCTION_LIMIT = 1 << 20 };

/* tikv-jemallocator, Redis, Firefox and Arrow each put a prefix on jemalloc's names. */
static const char *const PREFIXES[] = {"_rjem_", "je_", "je_arrow_", "jemk_", "tc_", "mi_", ""};

/* mimalloc's mi_heap_ functions are left out, since mi_heap_destroy frees their blocks unseen. */
static const struct {
    enum hook_kind kind;
    const char *names;
} ENTRY_POINTS[] = {
    {HOOK_FREE, " free cfree free_sized free_aligned_sized dallocx sdallocx free_with_usize "
                "free_size free_size_aligned free_aligned delete deletearray delete_sized "
                "deletearray_sized delete_nothrow deletearray_nothrow delete_aligned "
                "deletearray_aligned delete_sized_aligned deletearray_sized_aligned "
                "delete_aligned_nothrow deletearray_aligned_nothrow "},
    {HOOK_REALLOC, " realloc rallocx realloc_with_usize reallocf rezalloc realloc_aligned "
                   "realloc_aligned_at rezalloc_aligned rezalloc_aligned_at new_realloc "},
    {HOOK_RECALLOC, " reallocn recalloc recalloc_aligned recalloc_aligned_at new_reallocn "},
    {HOOK_XALLOCX, " xallocx "},
    {HOOK_MALLOC, " malloc valloc pvalloc mallocx malloc_with_usize zalloc malloc_small "
                  "zalloc_small malloc_aligned malloc_aligned_at zalloc_aligned zalloc_aligned_at "
                  "malloc_skip_new_handler new newarray new_nothrow newarray_nothrow new_aligned "
                  "newarray_aligned new_aligned_nothrow newarray_aligned_nothrow "},
    {HOOK_CALLOC, " calloc calloc_with_usize mallocn calloc_aligned calloc_aligned_at new_n "},
    {HOOK_MEMALIGN, " memalign aligned_alloc "},
    {HOOK_POSIX_MEMALIGN, " posix_memalign "},
};

/* A program may have a `new` or a `zalloc` of its own. */
static const char UNPREFIXED[] = " free cfree free_sized free_aligned_sized dallocx sdallocx "
                                 "realloc rallocx xallocx malloc valloc pvalloc mallocx calloc "
                                 "memalign aligned_alloc posix_memalign ";

static bool is_listed(const char *list, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = list; size && (at = strstr(at + 1, word));) {
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    }
    return false;
}

const struct symbol *function_named(const struct symbol_table *table, const char *name)
{
    array_each(symbol, &table->symbols) {
        if (strcmp(symbol_name(table, symbol), name) == 0)
            return symbol;
    }
    return NULL;
}

static bool has_function(const struct symbol_table *table, const char *prefix, const char *name)
{
    char whole[64];
    snprintf(whole, sizeof whole, "%s%s", prefix, name);
    return function_named(table, whole);
}

/* A linker keeps only the functions that are used, so any of several may be the sign. */
static const char *allocator_under(const struct symbol_table *table, const char *prefix)
{
    if (strcmp(prefix, "mi_") == 0)
        return has_function(table, prefix, "free") &&
                       (has_function(table, prefix, "malloc") ||
                        has_function(table, prefix, "malloc_aligned"))
                   ? "mimalloc"
                   : NULL;
    if (strcmp(prefix, "tc_") == 0)
        return has_function(table, prefix, "malloc") && has_function(table, prefix, "free")
                   ? "tcmalloc"
                   : NULL;
    if (has_function(table, prefix, "mallocx") || has_function(table, prefix, "mallctl"))
        return "jemalloc";
    if (*prefix)
        return has_function(table, prefix, "malloc") ? "jemalloc" : NULL;
    return has_function(table, "", "malloc") && has_function(table, "je_", "malloc_default")
               ? "jemalloc"
               : NULL;
}

static const char *allocator_name(const struct symbol_table *table)
{
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(PREFIXES) && !name; i++)
        name = allocator_under(table, PREFIXES[i]);
    return name;
}

bool has_allocator(const struct symbol_table *table)
{
    return has_function(table, "", "malloc") || allocator_name(table);
}

/* Every form of operator new and delete, but for those that only place an object. */
static bool find_operator(const char *name, enum hook_kind *kind)
{
    const char *rest = after_prefix(name, "_Znwm") ?: after_prefix(name, "_Znam");
    *kind = rest ? HOOK_MALLOC : HOOK_FREE;
    rest = rest ?: after_prefix(name, "_ZdlPv") ?: after_prefix(name, "_ZdaPv");
    if (!rest)
        return false;
    rest += *kind == HOOK_FREE && *rest == 'm';
    rest = after_prefix(rest, "St11align_val_t") ?: rest;
    return !*rest || strcmp(rest, "RKSt9nothrow_t") == 0;
}

static bool find_entry_point(const char *name, const char *prefix, enum hook_kind *kind)
{
    const char *rest = after_prefix(name, prefix);
    if (!rest || (!*prefix && !is_listed(UNPREFIXED, rest)))
        return !*prefix && find_operator(name, kind);
    for (size_t i = 0; i < COUNT_OF(ENTRY_POINTS); i++) {
        *kind = ENTRY_POINTS[i].kind;
        if (is_listed(ENTRY_POINTS[i].names, rest))
            return true;
    }
    return false;
}

bool is_allocator_code(const char *name)
{
    for (size_t i = 0; *PREFIXES[i]; i++) {
        if (starts_with(name, PREFIXES[i]))
            return true;
    }
    return starts_with(name, "_mi_") || strstr(name, "tcmalloc") || strstr(name, "TCMalloc") ||
           find_entry_point(name, "", &(enum hook_kind){0});
}

static bool maps_memory(const char *name)
{
    static const char *const starts[] = {"pages_map",        "pages_unmap",  "pages_commit",
                                         "pages_decommit",   "pages_purge",  "os_pages_",
                                         "extent_alloc_dss", "mi_unix_mmap", "unix_mmap",
                                         "mi_os_",           "_mi_os_",      "_mi_prim_"};
    name = after_prefix(name, "_rjem_") ?: name;
    name = after_prefix(name, "je_") ?: name;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (starts_with(name, starts[i]))
            return true;
    }
    return strstr(name, "SysAllocator5Alloc") != NULL;
}

struct linked_allocator find_linked_allocator(const struct symbol_table *table)
{
    struct linked_allocator found = {0};
    snprintf(found.name, sizeof found.name, "%s", allocator_name(table) ?: "");
    size_t count = 0;
    array_each(symbol, &table->symbols) {
        if (!found.name[0] || count == MAPPER_LIMIT || !maps_memory(symbol_name(table, symbol)))
            continue;
        found.mappers[count].start = symbol->start;
        found.mappers[count++].end = symbol->start + symbol->size;
    }
    return found;
}

static void add_entry_point(entry_points *list, struct entry_point entry)
{
    array_each(known, list) {
        if (known->symbol->start == entry.symbol->start)
            return;
    }
    array_push(list, entry);
}

/* The allocator's own name for malloc is the real one. Other names may lead to it. */
entry_points find_entry_points(const struct symbol_table *table)
{
    entry_points list = {0};
    bool is_glibc = has_function(table, "", "gnu_get_libc_version");
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++) {
        const char *prefix = PREFIXES[i];
        bool is_known = allocator_under(table, prefix) || (is_glibc && !*prefix);
        if (*prefix ? !is_known : !has_function(table, "", "malloc") && !is_known)
            continue;
        bool is_first = is_known && list.count == 0;
        array_each(symbol, &table->symbols) {
            const char *name = symbol_name(table, symbol);
            struct entry_point entry = {symbol, HOOK_MALLOC};
            if (symbol->size > FUNCTION_LIMIT || !find_entry_point(name, prefix, &entry.kind))
                continue;
            if (is_first && strcmp(name + strlen(prefix), "malloc") == 0)
                entry.kind = HOOK_PLAIN_MALLOC;
            add_entry_point(&list, entry);
        }
    }
    return list;
}
