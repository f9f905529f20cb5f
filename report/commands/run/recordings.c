#include "report/commands/run/recordings.h"

#include "format/layout.h"
#include "report/base/map.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/input/identity.h"
#include "report/symbols/elf_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool identify(struct run_recording *recording)
{
    int fd = open_regular_file(NULL, recording->path, &(struct stat){0});
    if (fd < 0)
        return false;
    struct identity identity;
    bool from_here = read_identity(fd, &identity);
    close(fd);
    recording->pid = identity.pid;
    recording->parent_pid = identity.parent_pid;
    recording->start = (double)identity.start_us / 1e6;
    return from_here;
}

static int compare_starts(const void *a, const void *b)
{
    const struct run_recording *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

static struct run_recordings list_new(const struct run *run, const char *name_part)
{
    struct run_recordings found = {0};
    DIR *entries = opendir(run->folder);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        if (!ends_with(entry->d_name, FORMAT_SUFFIX))
            continue;
        struct run_recording recording = {.path = xasprintf("%s/%s", run->folder, entry->d_name)};
        if (strstr(entry->d_name, name_part) && identify(&recording) &&
            recording.start >= run->start) {
            array_push(&found.all, recording);
        } else {
            found.folder_has_others = true;
            free(recording.path);
        }
    }
    if (entries)
        closedir(entries);
    array_sort(&found.all, compare_starts);
    return found;
}

/* Short-lived processes leave no recording, so a line of descent can have gaps. A recording is
 * therefore ours unless it provably descends from the first process of another run. */
static void drop_other_runs(struct run_recordings *recordings, pid_t pid)
{
    struct map strangers = {0};
    size_t kept = 0;
    array_each(recording, &recordings->all) {
        const long *parent = &recording->parent_pid;
        if (recording->pid == pid ||
            (*parent != 0 && map_find(&strangers, parent, sizeof *parent) == MAP_ABSENT)) {
            recordings->all.items[kept++] = *recording;
        } else {
            map_intern(&strangers, &recording->pid, sizeof recording->pid, NULL);
            recordings->folder_has_others = true;
            free(recording->path);
        }
    }
    recordings->all.count = kept;
    map_free(&strangers);
}

struct run_recordings run_recordings_find(const struct run *run, bool with_descendants)
{
    char own_part[32];
    snprintf(own_part, sizeof own_part, ".%ld.", (long)run->pid);
    struct run_recordings found = list_new(run, with_descendants ? "" : own_part);
    drop_other_runs(&found, run->pid);
    return found;
}

void run_recordings_free(struct run_recordings *recordings)
{
    array_each(recording, &recordings->all)
        free(recording->path);
    array_free(&recordings->all);
}

static void write_ending(const struct run_recording *recording, struct ending ending, double time)
{
    int fd = open(recording->path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    const off_t place = offsetof(struct file_header, ending);
    sealed_word word;
    struct ending written;
    if (pread(fd, &word, sizeof word, place) == sizeof word && unseal_ending(word, &written) &&
        written.kind != ENDING_STOPPED) {
        ending.time_us = time > recording->start ? (time - recording->start) * 1e6 : 0;
        word = seal_ending(ending);
        if (pwrite(fd, &word, sizeof word, place) != sizeof word)
            print_warning("the program's status could not be added to its recording", NULL);
    }
    close(fd);
}

void run_recordings_write_endings(const struct run_recordings *recordings, const struct run *run)
{
    int status = run->wait_status;
    struct ending ending = WIFSIGNALED(status)
                               ? (struct ending){ENDING_SIGNALED, WTERMSIG(status), 0}
                               : (struct ending){ENDING_EXITED, WEXITSTATUS(status), 0};
    double time = run->end;
    for (size_t i = recordings->all.count; i-- > 0;) {
        const struct run_recording *recording = &recordings->all.items[i];
        if (recording->pid != run->pid)
            continue;
        write_ending(recording, ending, time);
        ending = (struct ending){.kind = ENDING_REPLACED};
        time = recording->start;
    }
}
