/* A process tells its descendants about itself in one variable:
 *
 *   HEAPPROF_PARENT=pid/role/hash of its settings/its parent's pid/program/its parent's program
 *
 * One that finds its own pid there has replaced that program by exec, and keeps its role. One
 * that finds another HEAPPROF_OUT was pointed there on purpose, and is a first process. */
#include "preload/host/lineage.h"

#include "format/text.h"
#include "preload/base/hash.h"
#include "preload/base/sys.h"
#include "preload/host/environment.h"
#include "preload/host/settings.h"

#define PARENT_VARIABLE "HEAPPROF_PARENT"

enum role { ROLE_DESCENDANT, ROLE_FIRST, ROLE_COMPLAINED };

struct lineage lineage;

static bool is_plain(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || (unsigned char)letter >= 0x80 ||
           strchr("._+-", letter);
}

/* Up to a slash, without what would hide a file or make its name an option. */
static void set_name(char name[PROGRAM_NAME_SIZE], const char *text)
{
    size_t size = 0;
    for (text += strspn(text, ".-"); *text && *text != '/' && size + 1 < PROGRAM_NAME_SIZE; text++)
        name[size++] = (char)(is_plain(*text) ? *text : '_');
    name[size] = '\0';
}

static uint64_t next_field(const char **text)
{
    uint64_t number = scan_number(text);
    *text += **text == '/';
    return number;
}

/* What a descendant must change in order to count as a first process: the folder or, if recording
 * could not start, any setting. */
static uint64_t hash_of_settings(enum role role, const char *folder)
{
    if (role != ROLE_COMPLAINED)
        return hash_add_text(0, folder);
    uint64_t sum = 0; /* shells reorder variables */
    for (char *const *entry = host_variables(); *entry; entry++) {
        if (after_prefix(*entry, "HEAPPROF_") && !after_prefix(*entry, PARENT_VARIABLE))
            sum += hash_add_text(0, *entry);
    }
    return sum;
}

static void inherit(const char *text)
{
    int pid = (int)next_field(&text);
    uint64_t role = next_field(&text), hash = next_field(&text);
    int its_parent = (int)next_field(&text);
    bool replaces_it = pid == lineage.pid;

    bool unchanged = hash == hash_of_settings(role, host_variable("HEAPPROF_OUT"));
    lineage.user_was_told = unchanged && role == ROLE_COMPLAINED;
    lineage.is_first = !unchanged || (replaces_it && role == ROLE_FIRST);
    set_name(lineage.parent_program, replaces_it ? file_name_of(text) : text);
    /* Forks in between leave the variable as it was. An orphan's parent is no use. */
    int parent = (int)SYS(SYS_getppid);
    lineage.parent_pid = replaces_it ? its_parent : parent > 1 ? parent : pid;
}

static void begin_life(void)
{
    lineage.pid = sys_pid();
    lineage.start_us = sys_clock_us(CLOCK_MONOTONIC);
    lineage.start_wall_us = sys_clock_us(CLOCK_REALTIME);
}

void lineage_start(void)
{
    begin_life();
    const char *called = host_arguments()[0];
    set_name(lineage.program, called ? file_name_of(called) : "");
    if (!lineage.program[0])
        set_name(lineage.program, "program");

    lineage.is_first = true;
    const char *parent = host_variable(PARENT_VARIABLE);
    if (parent)
        inherit(parent);
}

void lineage_forked(void)
{
    lineage.is_first = false;
    lineage.parent_pid = lineage.pid;
    memcpy(lineage.parent_program, lineage.program, sizeof lineage.program);
    begin_life();
}

/* With a relative path, the loader complains in every descendant that starts elsewhere. */
static void hand_down_absolute_preload(void)
{
    static char list_buffer[2 * PATH_MAX], path_buffer[PATH_MAX], absolute[PATH_MAX];
    struct fixed_text list = fixed_text_in(list_buffer, sizeof list_buffer);
    const char *rest = host_variable("LD_PRELOAD");
    while (rest && *rest) {
        size_t size = strcspn(rest, ": "), with_separators = size + strspn(rest + size, ": ");
        struct fixed_text path = fixed_text_in(path_buffer, sizeof path_buffer);
        append_sized(&path, rest, size);
        bool is_ours = strstr(path.start, "/libheapprof.so") && !strchr(path.start, '$');
        bool resolved = is_ours && make_absolute(absolute, path.start) && !strpbrk(absolute, ": ");
        append(&list, resolved ? absolute : path.start);
        append_sized(&list, rest + size, with_separators - size);
        list.cut |= path.cut;
        rest += with_separators;
    }
    if (list.size > 0 && !list.cut)
        hand_down("LD_PRELOAD", list.start);
}

void lineage_hand_down(bool has_stopped)
{
    enum role role = has_stopped ? ROLE_COMPLAINED : lineage.is_first;
    uint64_t fields[] = {lineage.pid, role, hash_of_settings(role, settings.folder),
                         lineage.parent_pid};
    char buffer[256];
    struct fixed_text value = fixed_text_in(buffer, sizeof buffer);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        append_number(&value, fields[i]);
        append(&value, "/");
    }
    append(&value, lineage.program);
    append(&value, "/");
    append(&value, lineage.parent_program);

    hand_down(PARENT_VARIABLE, buffer);
    if (!has_stopped)
        hand_down("HEAPPROF_OUT", settings.folder);
    hand_down_absolute_preload();
}
