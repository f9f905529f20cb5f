#include "format/memory_files.h"

#include "format/text.h"

#include <errno.h>
#include <string.h>

enum {
    STAT_BLOCK_SIZE = 512,
    COUNTED = sizeof((struct memory_files *)0)->counted / sizeof(uint32_t)
};

/* The size of the table, which is above every open descriptor; or 0. */
static uint64_t descriptor_slots(struct vitals_walk *walk)
{
    static const char LABEL[] = "\nFDSize:\t";
    struct fixed_text path = fixed_text_in(walk->path, sizeof walk->path);
    append(&path, walk->process);
    append(&path, "/status");
    const char *status = walk->read(walk->path) ?: "";
    const char *found = memmem(status, strlen(status), LABEL, strlen(LABEL));
    const char *number = found ? found + strlen(LABEL) : "";
    return scan_number(&number);
}

/* How many descriptors are open; or 0, as before Linux 6.2. */
static uint64_t open_descriptors(const struct memory_files *files, struct fixed_text folder)
{
    struct stat status = {0};
    folder.start[folder.size] = '\0';
    return files->stat(folder.start, &status) < 0 ? 0 : status.st_size;
}

/* The name comes first, because asking about any other file can wait on a disk or a server.
 * Returns false if the descriptors may not be looked at. */
static bool count_descriptor(struct memory_files *files, struct fixed_text path, uint64_t number,
                             uint64_t *met)
{
    append_number(&path, number);
    char target[sizeof "/dev/shm/"] = "";
    long size = files->read_link(path.start, target, sizeof target - 1);
    if (size < 0)
        return size != -EACCES && size != -EPERM;
    ++*met;
    struct stat status = {0};
    if ((!after_prefix(target, "/memfd:") && !after_prefix(target, "/dev/shm/")) ||
        files->stat(path.start, &status) < 0 || status.st_nlink > 0)
        return true;
    uint32_t *counted = &files->counted[status.st_ino % COUNTED];
    if (*counted != (uint32_t)status.st_ino)
        files->bytes += (uint64_t)status.st_blocks * STAT_BLOCK_SIZE;
    *counted = (uint32_t)status.st_ino;
    return true;
}

void memory_files_restart(struct memory_files *files)
{
    *files = (struct memory_files){.read_link = files->read_link, .stat = files->stat};
}

void memory_files_count(struct memory_files *files, struct vitals_walk *walk, uint64_t limit,
                        struct vitals *vitals)
{
    uint64_t slots = descriptor_slots(walk);
    struct fixed_text folder = fixed_text_in(walk->path, sizeof walk->path);
    append(&folder, walk->process);
    append(&folder, "/fd/");
    uint64_t open = open_descriptors(files, folder), met = 0;
    bool is_readable = slots > 0;
    for (; is_readable && files->next_descriptor < slots; limit--) {
        if (limit == 0)
            return;
        is_readable = count_descriptor(files, folder, files->next_descriptor++, &met);
        /* Most of the table is empty. */
        if (open > 0 && met == open) {
            if (open_descriptors(files, folder) == open)
                break;
            open = 0;
        }
    }
    if (is_readable)
        vitals_set(vitals, VITAL_MEMORY_FILES, files->bytes);
    memory_files_restart(files);
}
