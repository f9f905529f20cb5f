#include "report/commands/run/program.h"

#include "report/attach/allocators.h"
#include "report/attach/plan.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/symbols/signature.h"

#include <link.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's own limits. */
enum { SCRIPT_LINE_LIMIT = 256, INTERPRETER_LIMIT = 5 };

enum { WORD_LIMIT = 32 };

extern const ElfW(Ehdr) __ehdr_start; /* our own header, from the linker */

struct finding {
    enum obstacle obstacle;
    const char *what; /* follows the program's name; NULL if there is nothing to say */
    const char *hint;
};

bool is_for_this_machine(const struct elf_file *file)
{
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) && header.e_machine == __ehdr_start.e_machine &&
           header.e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS];
}

static bool can_execute(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *find_in_path(const char *name)
{
    if (strchr(name, '/'))
        return can_execute(name) ? xstrdup(name) : NULL;
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        int size = (int)strcspn(at, ":");
        char *path = xasprintf("%.*s%s%s", size, at, size ? "/" : "./", name);
        if (can_execute(path))
            return path;
        free(path);
        at += size;
        if (!*at)
            return NULL;
    }
}

/* Returns NULL for anything but a script. "#!/usr/bin/env NAME" stands for NAME. */
static char *interpreter_of(const char *path)
{
    char line[SCRIPT_LINE_LIMIT] = "", *rest;
    int fd = open_regular_file(NULL, path, &(struct stat){0});
    if (fd < 0)
        return NULL;
    bool is_script = read(fd, line, sizeof line - 1) > 2 && starts_with(line, "#!");
    close(fd);
    *strchrnul(line, '\n') = '\0';
    const char *word = is_script ? strtok_r(line + 2, " \t", &rest) : NULL;
    if (word && strcmp(file_name_of(word), "env") == 0) {
        do
            word = strtok_r(NULL, " \t", &rest);
        while (word && (word[0] == '-' || strchr(word, '=')));
    }
    return word ? find_in_path(word) : NULL;
}

/* The loader ignores LD_PRELOAD in a program that gains privileges by being executed. */
static struct finding check_privileges(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return (struct finding){0};
    struct statvfs mount;
    bool honoured = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 &&
                    !(statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID));
    bool setuid = file.st_mode & S_ISUID;
    bool setgid = (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP);
    const char *hint = "The loader ignores LD_PRELOAD for it. Profile a copy made with cp, as a "
                       "user who has the rights that it needs.";
    if (honoured && setuid && file.st_uid != getuid())
        return (struct finding){OBSTACLE_NOT_LOADED, "is setuid, so it cannot be profiled", hint};
    if (honoured && setgid && file.st_gid != getgid())
        return (struct finding){OBSTACLE_NOT_LOADED, "is setgid, so it cannot be profiled", hint};
    if (honoured && getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return (struct finding){OBSTACLE_NOT_LOADED,
                                "has file capabilities, so it cannot be profiled", hint};
    if (setuid)
        return (struct finding){OBSTACLE_NONE,
                                "is setuid, and can be profiled only because it gains no "
                                "privileges in this run",
                                NULL};
    return (struct finding){0};
}

/* Finds a dynamic entry of a kind, whose text starts with `prefix`. */
static bool has_dynamic_text(const struct elf_file *file, int kind, const char *prefix)
{
    Elf_Scn *section = elf_file_section(file, ".dynamic");
    GElf_Shdr header;
    GElf_Dyn entry;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        const char *text =
            entry.d_tag == kind ? elf_strptr(file->elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (text && starts_with(text, prefix))
            return true;
    }
    return false;
}

static bool uses_musl(const struct elf_file *file)
{
    static const char loader[] = "/ld-musl-";
    GElf_Phdr segment;
    Elf_Data *path =
        elf_file_segment(file, PT_INTERP, &segment)
            ? elf_getdata_rawchunk(file->elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE)
            : NULL;
    return path && memmem(path->d_buf, path->d_size, loader, strlen(loader));
}

static struct finding check_loading(const struct elf_file *file)
{
    if (!is_for_this_machine(file))
        return (struct finding){OBSTACLE_NOT_LOADED,
                                "is built for another architecture, so it cannot be profiled",
                                "Preload a libheapprof.so that was built for that architecture."};
    /* The loader itself has no interpreter either, and may be run by hand. */
    if (!elf_file_segment(file, PT_INTERP, &(GElf_Phdr){0}) &&
        !has_dynamic_text(file, DT_SONAME, "ld"))
        return (struct finding){OBSTACLE_NOT_LOADED,
                                "is statically linked, so it cannot be profiled",
                                "No library can be preloaded into it. Link it dynamically."};
    if (uses_musl(file))
        return (struct finding){OBSTACLE_NOT_LOADED,
                                "uses musl, so it cannot be profiled, and may fail to start",
                                "The library needs glibc. Build the program against that."};
    return (struct finding){0};
}

static bool defines_malloc(const struct elf_file *file, bool *is_known)
{
    struct symbol_table table = {0};
    symbol_table_read(&table, file);
    bool found = *is_known = find_linked_allocator(&table).name[0];
    array_each(symbol, &table.symbols)
        found |= strcmp(symbol_name(&table, symbol), "malloc") == 0;
    symbol_table_free(&table);
    return found;
}

static bool hand_down_plan(const struct elf_file *file, struct error *error)
{
    char *plan = plan_for(file, error);
    bool is_planned = plan && setenv(PLAN_VARIABLE, plan, true) == 0;
    free(plan);
    return is_planned;
}

static struct finding check_allocator(const struct elf_file *file)
{
    static struct error cause;
    bool is_known, has_malloc = defines_malloc(file, &is_known);
    if (is_known ? hand_down_plan(file, &cause) : !has_malloc && !allocator_by_signature(file))
        return (struct finding){0};
    return (struct finding){OBSTACLE_OWN_MALLOC,
                            "has its own malloc linked in, and what that allocates is not seen",
                            is_known ? cause.message
                            : allocator_by_signature(file)
                                ? unseen_allocator_hint(file)
                                : "Link the allocator as a shared library, or look at the memory "
                                  "that it maps with --heap mmap."};
}

static struct finding check_runtime(const struct unseen *unseen, enum obstacle of_loading)
{
    static char what[128];
    snprintf(what, sizeof what,
             "runs on %s, whose own heap is not seen, and no library can be preloaded into it",
             unseen->runtime);
    return (struct finding){of_loading, what, unseen->remedy};
}

static struct finding check(const char *path)
{
    struct finding privileges = check_privileges(path), finding = {0};
    struct elf_file file;
    if (privileges.obstacle == OBSTACLE_NONE && elf_file_open(&file, NULL, path)) {
        const struct unseen *unseen = unseen_in_file(&file);
        finding = check_loading(&file);
        /* If there will be a recording, its summary names the runtime. */
        if (unseen && finding.obstacle != OBSTACLE_NONE)
            finding = check_runtime(unseen, finding.obstacle);
        else if (!unseen && !finding.what)
            finding = check_allocator(&file);
        elf_file_close(&file);
    }
    return finding.what ? finding : privileges;
}

enum obstacle warn_of_obstacle(const char *program)
{
    char *path = find_in_path(program), *interpreter;
    int depth = 0;
    for (; path && depth < INTERPRETER_LIMIT && (interpreter = interpreter_of(path)); depth++) {
        free(path);
        path = interpreter;
    }
    struct finding finding = path ? check(path) : (struct finding){0};
    if (finding.what && depth > 0)
        print_warningf(finding.hint, "%s, which runs %s, %s", path, program, finding.what);
    else if (finding.what)
        print_warningf(finding.hint, "%s %s", program, finding.what);
    free(path);
    return finding.obstacle;
}

void plan_for_wrapped_program(char *const *argv)
{
    size_t tried = 0;
    for (; *argv && !getenv(PLAN_VARIABLE); argv++) {
        char *words = xstrdup(*argv), *rest;
        for (const char *word = strtok_r(words, " \t\n;&|", &rest); word && tried++ < WORD_LIMIT;
             word = strtok_r(NULL, " \t\n;&|", &rest)) {
            char *path = find_in_path(word);
            struct elf_file file;
            if (path && !getenv(PLAN_VARIABLE) && elf_file_open(&file, NULL, path)) {
                if (is_for_this_machine(&file) && allocator_by_signature(&file))
                    hand_down_plan(&file, &(struct error){0});
                elf_file_close(&file);
            }
            free(path);
        }
        free(words);
    }
}
