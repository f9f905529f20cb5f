/* A core file: the kernel's, whose notes come first, or gcore's, whose notes come last. */
#include "report/base/text.h"
#include "report/holders/memory/target.h"
#include "report/input/memory_map.h"
#include "report/symbols/addresses.h"
#include "report/symbols/elf_file.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/procfs.h>
#include <unistd.h>

enum { MOST_SEGMENTS = 1 << 22, MOST_NOTE_BYTES = 1 << 30 };

struct core {
    int file;
    uint64_t size;
    ARRAY(struct mapping) files; /* from the notes */
};

static void survey(const struct target *target, const struct mapping *mapping, uint64_t address,
                   size_t pages, uint8_t *states)
{
    (void)target;
    for (size_t i = 0; i < pages; i++, address += PAGE_BYTES)
        states[i] = address - mapping->start < mapping->core_size ? PAGE_OWN : PAGE_ABSENT;
}

static uint64_t skip_absent(const struct target *target, const struct mapping *mapping,
                            uint64_t address)
{
    const struct core *core = target->private;
    uint64_t inside = address - mapping->start;
    if (inside >= mapping->core_size)
        return mapping->end;
    off_t data = lseek(core->file, (off_t)(mapping->core_offset + inside), SEEK_DATA);
    if (data < 0)
        return errno == ENXIO ? mapping->end : address;
    return MIN(mapping->start + rounddown(data - mapping->core_offset, PAGE_BYTES), mapping->end);
}

static size_t read_memory(const struct target *target, uint64_t address, void *buffer, size_t size,
                          enum page_state state)
{
    (void)state;
    const struct core *core = target->private;
    const struct mapping *mapping = target_mapping(target, address);
    if (!mapping || address - mapping->start >= mapping->core_size)
        return 0;
    uint64_t inside = address - mapping->start;
    ssize_t got = pread(core->file, buffer, MIN(size, mapping->core_size - inside),
                        (off_t)(mapping->core_offset + inside));
    return got < 0 ? 0 : got;
}

static void close_core(struct target *target)
{
    struct core *core = target->private;
    if (core->file >= 0)
        close(core->file);
    array_free(&core->files);
    free(core);
}

static bool is_sound(uint64_t start, uint64_t end)
{
    return start < end && end <= ADDRESS_LIMIT && (start | end) % PAGE_BYTES == 0;
}

/* NT_FILE: a count and a page size, then a start, an end and a page for each file, then paths. */
static void take_files(struct target *target, const char *bytes, size_t size)
{
    struct core *core = target->private;
    uint64_t head[2], place[3];
    if (size < sizeof head)
        return;
    memcpy(head, bytes, sizeof head);
    if (head[0] > (size - sizeof head) / sizeof place)
        return;
    const char *name = bytes + sizeof head + head[0] * sizeof place, *end = bytes + size;
    for (size_t i = 0; i < head[0] && memchr(name, '\0', end - name); i++) {
        memcpy(place, bytes + sizeof head + i * sizeof place, sizeof place);
        char *path = xstrdup(name);
        name += strlen(name) + 1;
        cut_deleted_mark(path);
        if (is_sound(place[0], place[1]))
            array_push(&core->files,
                       (struct mapping){place[0], place[1], strings_add(&target->strings, path),
                                        place[2] * head[1], .is_readable = true,
                                        .is_only_named = true});
        free(path);
    }
}

static void take_note(struct target *target, unsigned type, const char *bytes, size_t size)
{
    struct elf_prstatus status;
    struct elf_prpsinfo process;
    if (type == NT_PRSTATUS && size >= sizeof status) {
        memcpy(&status, bytes, sizeof status);
        array_push(&target->threads, (struct thread){.id = status.pr_pid});
        thread_take_registers(array_last(&target->threads), type, &status.pr_reg,
                              sizeof status.pr_reg);
    } else if (type == NT_PRPSINFO && size >= sizeof process) {
        memcpy(&process, bytes, sizeof process);
        target->pid = process.pr_pid;
    } else if (type == NT_AUXV) {
        target_take_auxiliary_vector(target, bytes, size);
    } else if (type == NT_FILE) {
        take_files(target, bytes, size);
    } else if (type != NT_PRSTATUS && target->threads.count > 0) {
        thread_take_registers(array_last(&target->threads), type, bytes, size);
    }
}

static void take_segment(struct target *target, Elf *elf, const GElf_Phdr *segment)
{
    const struct core *core = target->private;
    uint64_t size = MIN(segment->p_filesz, core->size - MIN(segment->p_offset, core->size));
    if (segment->p_type == PT_NOTE) {
        target->missing += segment->p_filesz - size;
        Elf_Data *notes = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
                                               MIN(size, MOST_NOTE_BYTES), ELF_T_NHDR);
        GElf_Nhdr note;
        for (size_t at = 0, name, contents;
             notes && (at = gelf_getnote(notes, at, &note, &name, &contents));)
            take_note(target, note.n_type, (const char *)notes->d_buf + contents, note.n_descsz);
    } else if (segment->p_type == PT_LOAD &&
               is_sound(segment->p_vaddr, segment->p_vaddr + segment->p_memsz)) {
        size = rounddown(MIN(size, segment->p_memsz), PAGE_BYTES);
        target->missing += MIN(segment->p_filesz, segment->p_memsz) - size;
        array_push(&target->mappings,
                   (struct mapping){segment->p_vaddr, segment->p_vaddr + segment->p_memsz, "",
                                    .is_readable = true, .is_writable = segment->p_flags & PF_W,
                                    .core_offset = segment->p_offset, .core_size = size});
    }
}

static void drop_overlaps(struct target *target)
{
    array_sort(&target->mappings, compare_addresses);
    size_t kept = 0;
    array_each(mapping, &target->mappings) {
        if (kept == 0 || mapping->start >= target->mappings.items[kept - 1].end)
            target->mappings.items[kept++] = *mapping;
    }
    target->mappings.count = kept;
}

/* gcore gives no segment to a mapping that is the same as its file. */
static void name_mappings(struct target *target)
{
    struct core *core = target->private;
    drop_overlaps(target);
    size_t unlisted = 0;
    array_each(file, &core->files) {
        struct mapping *mapping = (struct mapping *)target_mapping(target, file->start);
        if (!mapping) {
            core->files.items[unlisted++] = *file;
        } else if (mapping->start == file->start) {
            mapping->path = file->path;
            mapping->offset = file->offset;
        }
    }
    for (size_t i = 0; i < unlisted; i++)
        array_push(&target->mappings, core->files.items[i]);
    drop_overlaps(target);
    const struct mapping *program = target_mapping(target, target->entry);
    target->program = program && program->path[0] ? file_name_of(program->path) : "the program";
}

static bool read_core(struct target *target, Elf *elf, struct error *error)
{
    const struct core *core = target->private;
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_type != ET_CORE)
        return fail_with_hint(error,
                              "Give the id of a running process, or a core file from the kernel "
                              "or gcore. Unpack one that is compressed.",
                              "%s: not a core file", target->name);
    if (header.e_machine != OWN_MACHINE || gelf_getclass(elf) != ELFCLASS64)
        return fail_with_hint(error, "Read it on a machine of that kind.",
                              "%s: a core of another kind of processor", target->name);
    GElf_Phdr segment;
    uint64_t claimed = 0;
    for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
        /* Segments that share their bytes could make a small file take for ever. */
        if (segment.p_offset < core->size)
            claimed += MIN(segment.p_filesz, core->size - segment.p_offset);
        if (claimed > core->size)
            return fail(error, "%s: damaged: its segments overlap", target->name);
        take_segment(target, elf, &segment);
    }
    name_mappings(target);
    array_each(mapping, &target->mappings) {
        if (mapping->core_size > 0)
            return true;
    }
    return fail_with_hint(error, "If it was cut short, raise the limit: ulimit -c unlimited.",
                          "%s: this core holds no memory", target->name);
}

bool target_open_core(struct target *target, const char *path, struct error *error)
{
    static const struct target_kind kind = {survey, skip_absent, read_memory, .close = close_core};
    struct core *core = xcalloc(1, sizeof *core);
    *target = (struct target){.kind = &kind, .private = core};
    target->name = strings_add(&target->strings, path);
    struct stat status;
    core->file = open_regular_file(NULL, path, &status);
    if (core->file < 0)
        return fail(error, "%s: %s", path,
                    errno == ENOEXEC ? "not a core file, or not on a disk" : strerror(errno));
    core->size = status.st_size;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(core->file, ELF_C_READ, NULL);
    bool done = read_core(target, elf, error);
    elf_end(elf);
    return done;
}
