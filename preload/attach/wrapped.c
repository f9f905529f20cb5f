#include "preload/attach/wrapped.h"

#include "preload/host/image.h"
#include "preload/host/next.h"

#include <string.h>

/* The command finds these in whichever allocator has them. reallocarray calls realloc. */
static bool is_allocators(const char *name)
{
    return strstr(name, "alloc") || strstr(name, "memalign") || strcmp(name, "free") == 0;
}

static uintptr_t place_of_real(const char *name)
{
#define PLACE_IF_NAMED(function)      \
    if (strcmp(name, #function) == 0) \
        return (uintptr_t)&next.function;
    NEXT_FUNCTIONS(PLACE_IF_NAMED)
    return 0;
}

/* The hash table has the defined symbols, from its first to the end of its last chain. */
static void find_exports(const struct link_map *image, uint32_t *first, uint32_t *end)
{
    const uint32_t *table = image_table(image, DT_GNU_HASH);
    if (!table) {
        table = image_table(image, DT_HASH);
        *first = 0;
        *end = table[1];
        return;
    }
    const uint32_t *buckets = table + 4 + 2 * table[2], *hashes = buckets + table[0];
    uint32_t last = *first = table[1];
    for (uint32_t i = 0; i < table[0]; i++)
        last = GREATER(last, buckets[i]);
    while (!(hashes[last - *first] & 1))
        last++;
    *end = last + 1;
}

uint64_t list_wrapped_functions(struct wrapped_function list[WRAPPED_LIMIT])
{
    const struct link_map *own = own_image();
    const Elf64_Sym *symbols = image_table(own, DT_SYMTAB);
    const char *names = image_table(own, DT_STRTAB);
    uint32_t first, end;
    find_exports(own, &first, &end);
    uint64_t count = 0;
    for (const Elf64_Sym *ours = symbols + first; ours < symbols + end; ours++) {
        const char *name = names + ours->st_name;
        if (ours->st_shndx == SHN_UNDEF || !image_symbol(next.libc, name) || is_allocators(name))
            continue;
        /* tcmalloc has an mmap of its own, which never calls libc's. */
        const struct link_map *image =
            image_defining(NULL, name) == next.allocator ? next.allocator : next.libc;
        const Elf64_Sym *theirs = image_symbol(image, name);
        if (ELF64_ST_TYPE(theirs->st_info) == STT_FUNC && count < WRAPPED_LIMIT)
            list[count++] =
                (struct wrapped_function){image->l_addr + theirs->st_value, theirs->st_size,
                                          own->l_addr + ours->st_value, place_of_real(name)};
    }
    return count;
}
