#include "report/symbols/signature.h"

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
    } signatures[] = {{"jemalloc", "<jemalloc", ">: "},
                      {"tcmalloc", "TCMALLOC_", "RELEASE_RATE"},
                      {"mimalloc", "mimalloc: ", "error: "}};
    Elf_Scn *section = elf_file_section(file, ".rodata");
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    for (size_t i = 0; data && data->d_buf && i < COUNT_OF(signatures); i++) {
        char text[32];
        snprintf(text, sizeof text, "%s%s", signatures[i].start, signatures[i].end);
        /* CPython carries a mimalloc for its objects, which the library sees on their way there. */
        if (has_text(data, text) &&
            !(strcmp(signatures[i].name, "mimalloc") == 0 && has_text(data, "PYTHONMALLOC")))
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

static void check_executable(struct profile *profile, const struct process *process,
                             const char *path)
{
    struct elf_file file;
    if (!elf_file_open(&file, NULL, path))
        return;
    const char *name = allocator_by_signature(&file);
    if (name)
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
        if (!path || process_fact(process, FACT_LINKED_ALLOCATOR) || says_so_itself(process))
            continue;
        bool is_new;
        map_intern(&checked, path, strlen(path), &is_new);
        if (is_new)
            check_executable(profile, process, path);
    }
    map_free(&checked);
}
