/* A process tells its descendants about itself in one variable:
 *
 *   HEAPPROF_PARENT=pid/role/hash of its settings/its parent's pid/program/its parent's program
 *
 * One that finds its own pid there has replaced that program by exec, and keeps its role. One
 * that finds another HEAPPROF_OUT was pointed there on purpose, and is a first process.
 *
 * A second variable says what they must know of their surroundings:
 *
 *   HEAPPROF_PARENT_STATE=forbidden calls/hash of the host's name/the first root's device/inode/
 *                         its mount namespace/the first recording's device/inode/path */
#include "preload/host/lineage.h"

#include "format/text.h"
#include "preload/base/hash.h"
#include "preload/base/sys.h"
#include "preload/host/bus_errors.h"
#include "preload/host/environment.h"
#include "preload/host/errand.h"
#include "preload/host/sandbox.h"
#include "preload/host/settings.h"

#include <sys/utsname.h>

#define PARENT_VARIABLE "HEAPPROF_PARENT"
#define STATE_VARIABLE "HEAPPROF_PARENT_STATE"

enum role { ROLE_DESCENDANT, ROLE_FIRST, ROLE_COMPLAINED };

struct lineage lineage;

static uint64_t host_hash;
static struct file_identity first_root;
static uint64_t first_mounts;
static char first_recording_path[PATH_MAX];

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
    lineage.has_new_folder = !unchanged;
    lineage.user_was_told = unchanged && role == ROLE_COMPLAINED;
    lineage.is_first = !unchanged || (replaces_it && role == ROLE_FIRST);
    set_name(lineage.parent_program, replaces_it ? file_name_of(text) : text);
    /* Forks in between leave the variable as it was. An orphan's parent is no use. */
    int parent = (int)SYS(SYS_getppid);
    lineage.parent_pid = replaces_it ? its_parent : parent > 1 ? parent : pid;
}

uint64_t lineage_forbidden_calls(void)
{
    const char *state = host_variable(STATE_VARIABLE);
    return state ? next_field(&state) : 0;
}

static struct file_identity next_identity(const char **text)
{
    uint64_t device = next_field(text);
    return (struct file_identity){device, next_field(text)};
}

/* A launcher may carry the variables to another machine, where these numbers mean nothing. */
static void inherit_state(const char *text)
{
    next_field(&text);
    if (next_field(&text) != host_hash)
        return;
    first_root = next_identity(&text);
    first_mounts = next_field(&text);
    lineage.first_recording = next_identity(&text);
    struct fixed_text path = fixed_text_in(first_recording_path, sizeof first_recording_path);
    append(&path, text);
}

/* 0 without /proc. */
static uint64_t mount_namespace(void)
{
    struct stat status;
    return sys_stat("/proc/thread-self/ns/mnt", &status) ? status.st_ino : 0;
}

static void look_around(void)
{
    struct utsname system = {0};
    SYS(SYS_uname, &system);
    host_hash = hash_add_text(0, system.nodename);
    const char *state = host_variable(STATE_VARIABLE);
    struct stat root;
    if (state && !lineage.has_new_folder)
        inherit_state(state);
    if (!first_root.inode && sys_stat("/", &root)) {
        first_root = identity_of(&root);
        first_mounts = mount_namespace();
    }
}

bool lineage_sees_first_recording(void)
{
    struct stat status;
    return sys_stat(first_recording_path, &status) &&
           is_same_file(&status, lineage.first_recording);
}

bool lineage_root_has_changed(void)
{
    struct stat root;
    uint64_t mounts = first_mounts ? mount_namespace() : 0;
    return (mounts && mounts != first_mounts) ||
           (first_root.inode && sys_stat("/", &root) && !is_same_file(&root, first_root));
}

const char *lineage_first_recording_path(void)
{
    return first_recording_path[0] ? first_recording_path : NULL;
}

bool lineage_set_first_recording(const char *path)
{
    struct stat status;
    if (!sys_stat(path, &status))
        return false;
    lineage.first_recording = identity_of(&status);
    memcpy(first_recording_path, path, strlen(path) + 1);
    return true;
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

    lineage.is_first = lineage.has_new_folder = true;
    const char *parent = host_variable(PARENT_VARIABLE);
    if (parent)
        inherit(parent);
    look_around();
}

void lineage_forget(void)
{
    lineage = (struct lineage){0};
    first_root = (struct file_identity){0};
    first_recording_path[0] = '\0';
}

void lineage_forked(void)
{
    lineage.is_first = false;
    lineage.was_forked = true;
    errands_forked();
    bus_errors_reset_lock();
    lineage.parent_pid = lineage.pid;
    memcpy(lineage.parent_program, lineage.program, sizeof lineage.program);
    begin_life();
}

/* With a relative path, the loader complains in every descendant that starts elsewhere. */
static NOINLINE void hand_down_absolute_preload(void)
{
    char list_buffer[2 * PATH_MAX], path_buffer[PATH_MAX], absolute[PATH_MAX];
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

static void append_fields(struct fixed_text *value, const uint64_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        append_number(value, fields[i]);
        append(value, "/");
    }
}

/* Two buffers in turn, since another thread may be passing the last one to a child. */
static char *state_entry(void)
{
    static char buffers[2][PATH_MAX + 256];
    static unsigned turn;
    const struct file_identity *first = &lineage.first_recording;
    uint64_t fields[] = {sandbox_forbidden(), host_hash,     first_root.device, first_root.inode,
                         first_mounts,        first->device, first->inode};
    struct fixed_text entry = fixed_text_in(buffers[turn++ % 2], sizeof *buffers);
    append(&entry, STATE_VARIABLE "=");
    append_fields(&entry, fields, COUNT_OF(fields));
    append(&entry, first_recording_path);
    return entry.start;
}

void lineage_hand_down_sandbox(void)
{
    environment_update(state_entry());
}

void lineage_hand_down(bool has_stopped)
{
    enum role role = has_stopped ? ROLE_COMPLAINED : lineage.is_first;
    uint64_t fields[] = {lineage.pid, role, hash_of_settings(role, settings.folder),
                         lineage.parent_pid};
    char buffer[256];
    struct fixed_text value = fixed_text_in(buffer, sizeof buffer);
    append_fields(&value, fields, COUNT_OF(fields));
    append(&value, lineage.program);
    append(&value, "/");
    append(&value, lineage.parent_program);

    hand_down(PARENT_VARIABLE, buffer);
    hand_down(STATE_VARIABLE, state_entry() + sizeof STATE_VARIABLE);
    if (!has_stopped)
        hand_down("HEAPPROF_OUT", settings.folder);
    hand_down_absolute_preload();
}
