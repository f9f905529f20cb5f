#include "report/symbols/signature.h"

#include "format/unseen.h"

#include <stdio.h>

static bool has_text(const Elf_Data *data, const char *text)
{
    return memmem(data->d_buf, data->d_size, text, strlen(text)) != NULL;
}

const char *allocator_by_signature(const struct elf_file *file)
{
    /* In two halves, or this command would find them in itself. */
    static const struct {
        const char *name, *start, *end;
        const char *unless; /* this shows that it does not stand in for malloc */
    } signatures[] = {{"jemalloc", "<jemalloc", ">: ", NULL},
                      {"tcmalloc", "TCMALLOC_", "RELEASE_RATE", NULL},
                      /* CPython's, which serves only its objects. */
                      {"mimalloc", "mimalloc: ", "error: ", "PYTHONMALLOC"}};
    Elf_Scn *section = elf_file_section(file, ".rodata");
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    for (size_t i = 0; data && data->d_buf && i < COUNT_OF(signatures); i++) {
        char text[32];
        snprintf(text, sizeof text, "%s%s", signatures[i].start, signatures[i].end);
        if (has_text(data, text) && !(signatures[i].unless && has_text(data, signatures[i].unless)))
            return signatures[i].name;
    }
    return NULL;
}

const char *unseen_allocator_hint(const struct elf_file *file)
{
    return elf_file_section(file, ".symtab")
               ? "On x86-64, heapprof attach sees it, and so does heapprof run if its command line "
                 "names this file. Until then, --heap mmap shows what it maps."
               : "It has no symbols. heapprof run and attach see it in a build that is not "
                 "stripped. Until then, --heap mmap shows what it maps.";
}

static bool reports_pools(const struct process *process)
{
    array_each(change, &process->changes) {
        if (change->heap == HEAP_POOL)
            return true;
    }
    return false;
}

static void check_executable(struct profile *profile, const struct process *process,
                             const char *path)
{
    struct elf_file file;
    if (!elf_file_open(&file, NULL, path))
        return;
    const char *name = allocator_by_signature(&file);
    if (name && reports_pools(process))
        profile_warn(
            profile, NULL,
            "%s has %s linked in, and only what it reports as a pool's blocks is seen of that",
            process->program, name);
    else if (name)
        profile_warn(profile, unseen_allocator_hint(&file), UNSEEN_ALLOCATOR, process->program,
                     name);
    elf_file_close(&file);
}

static bool says_so_itself(const struct process *process)
{
    array_each(note, &process->notes) {
        if (strcmp(note->key, NOTE_OWN_MALLOC) == 0)
            return true;
    }
    return false;
}

void warn_of_unseen_allocators(struct profile *profile)
{
    struct map checked = {0};
    array_each(process, &profile->processes) {
        const char *path = process_fact(process, FACT_EXECUTABLE);
        if (!path || process_fact(process, FACT_LINKED_ALLOCATOR) ||
            process_fact(process, FACT_UNSEEN_RUNTIME) || says_so_itself(process))
            continue;
        bool is_new;
        map_intern(&checked, path, strlen(path), &is_new);
        if (is_new)
            check_executable(profile, process, path);
    }
    map_free(&checked);
}

static bool exports_symbol(const void *image, const char *wanted)
{
    const struct elf_file *file = image;
    Elf_Scn *section = elf_file_section(file, ".dynsym");
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && name && strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

const struct unseen *unseen_in_file(const struct elf_file *file)
{
    const Elf_Data *names = elf_rawdata(elf_file_section(file, ".dynstr"), NULL);
    return unseen_named(unseen_runtime_exporting(&(struct exports){
        .image = file,
        .has = exports_symbol,
        .names = names && names->d_buf ? (struct span){names->d_buf, names->d_size} : span_of(""),
        .has_go_mark = elf_file_section(file, ".go.buildinfo"),
    }));
}

bool has_python(const struct elf_file *file)
{
    return exports_symbol(file, "Py_GetVersion");
}
