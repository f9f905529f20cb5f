#include "format/memory_files.h"

#include "format/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    STAT_BLOCK_SIZE = 512,
    COUNTED = sizeof((struct memory_files *)0)->counted / sizeof(uint32_t)
};

#define CALL(files, number, a, b, c, d) \
    (files)->call(number, a, (long)(b), (long)(c), (long)(d), 0, 0)

/* The name comes first, because asking about any other file can wait on a disk or a server.
 * Returns false if the descriptors may not be looked at. */
static bool count_descriptor(struct memory_files *files, long folder, const char *number)
{
    char target[sizeof "/dev/shm/"] = "";
    long size = CALL(files, SYS_readlinkat, folder, number, target, sizeof target - 1);
    if (size < 0)
        return size != -EACCES && size != -EPERM;
    files->has_met_any = true;
    struct stat status = {0};
    if ((!after_prefix(target, "/memfd:") && !after_prefix(target, "/dev/shm/")) ||
        CALL(files, SYS_newfstatat, folder, number, &status, 0) < 0 || status.st_nlink > 0)
        return true;
    uint32_t *counted = &files->counted[status.st_ino % COUNTED];
    if (*counted != (uint32_t)status.st_ino)
        files->bytes += (uint64_t)status.st_blocks * STAT_BLOCK_SIZE;
    *counted = (uint32_t)status.st_ino;
    return true;
}

enum outcome { FAILED, UNFINISHED, FINISHED };

static enum outcome count_folder(struct memory_files *files, long folder, uint64_t limit)
{
    if (files->position && CALL(files, SYS_lseek, folder, files->position, SEEK_SET, 0) < 0)
        return FAILED;
    long size;
    while ((size = CALL(files, SYS_getdents64, folder, files->listing, sizeof files->listing, 0)) >
           0) {
        for (long at = 0; at < size; limit--) {
            const struct dirent64 *entry = (const void *)(files->listing + at);
            if (limit == 0)
                return UNFINISHED;
            if (entry->d_name[0] != '.' && !count_descriptor(files, folder, entry->d_name))
                return FAILED;
            files->position = entry->d_off;
            at += entry->d_reclen;
        }
    }
    /* Once the main thread has left, the folder is empty whatever is open. */
    return size == 0 && files->has_met_any ? FINISHED : FAILED;
}

void memory_files_restart(struct memory_files *files)
{
    *files = (struct memory_files){.call = files->call};
}

void memory_files_count(struct memory_files *files, struct vitals_walk *walk, uint64_t limit,
                        struct vitals *vitals)
{
    struct fixed_text path = fixed_text_in(walk->path, sizeof walk->path);
    append(&path, walk->process);
    append(&path, "/fd");
    long folder =
        CALL(files, SYS_openat, AT_FDCWD, walk->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
    enum outcome outcome = folder < 0 ? FAILED : count_folder(files, folder, limit);
    if (folder >= 0)
        CALL(files, SYS_close, folder, 0, 0, 0);
    if (outcome == FINISHED)
        vitals_set(vitals, VITAL_MEMORY_FILES, files->bytes);
    if (outcome != UNFINISHED)
        memory_files_restart(files);
}
