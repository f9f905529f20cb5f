#include "report/attach/plan.h"

#include "report/attach/gates.h"
#include "report/attach/host.h"
#include "report/base/memstream.h"

#include <stdio.h>
#include <unistd.h>

static bool read_code(const void *source, uint64_t address, void *bytes, size_t size)
{
    const struct elf_file *file = source;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return pread(file->fd, bytes, size,
                         (off_t)(address - segment.p_vaddr + segment.p_offset)) == (ssize_t)size;
    }
    return false;
}

static void put_hex(FILE *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it loses track of a struct's bytes */
        fprintf(out, "%02x", ((const uint8_t *)bytes)[i]);
}

static char *in_hex(struct hook_plan *plan, const struct area *area)
{
    char *text;
    size_t size;
    FILE *out = xopen_memstream(&text, &size);
    plan->hook_count = area->hooks.count;
    plan->code_size = area->code.count;
    put_hex(out, plan, sizeof *plan);
    put_hex(out, area->hooks.items, area->hooks.count * sizeof *area->hooks.items);
    put_hex(out, area->code.items, area->code.count);
    fclose(out);
    return text;
}

char *plan_for(const struct elf_file *file, struct error *error)
{
    struct symbol_table functions = {0};
    symbol_table_read(&functions, file);
    GElf_Phdr first = {0};
    elf_file_segment(file, PT_LOAD, &first);
    /* Just below the executable, the kernel puts nothing. */
    struct hook_plan plan = {.device = file->status.st_dev,
                             .inode = file->status.st_ino,
                             .area = (first.p_vaddr & -(uint64_t)PAGE) - HOOK_AREA_SIZE,
                             .allocator = find_linked_allocator(&functions)};
    struct area area = area_at(plan.area, &(struct hook_targets){0});
    char *text = NULL;
    if (!plan.allocator.name[0])
        error_set(error, "it has no symbols of jemalloc, tcmalloc or mimalloc");
    else if (hook_allocator(&area, (struct module_code){&functions, 0, read_code, file}, error))
        text = in_hex(&plan, &area);
    area_free(&area);
    symbol_table_free(&functions);
    return text;
}
