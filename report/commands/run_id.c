#include "report/commands/run_id.h"

#include "report/base/terminal.h"
#include "report/base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { HEAD_SIZE = 32 * 1024 };

struct run_id run_id_assign(void)
{
    struct run_id id;
    double unique[] = {wall_seconds(), monotonic_seconds(), getpid()};
    snprintf(id.text, sizeof id.text, "%016" PRIx64, hash_bytes(unique, sizeof unique));
    const char *others = getenv("HEAPPROF_TAGS") ?: "";
    char *tags = xasprintf("%s%srun_id=%s", others, *others ? "," : "", id.text);
    setenv("HEAPPROF_TAGS", tags, true);
    free(tags);
    return id;
}

/* Tags stand uncompressed at the head of a recording, so other runs' need not be read. */
bool run_id_marks(const struct run_id *id, const char *path)
{
    char head[HEAD_SIZE];
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, head, sizeof head);
    close(file);
    return size > 0 && memmem(head, size, id->text, strlen(id->text));
}

void run_id_list(const struct run_id *id, const char *folder, struct input_files *files)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char *path = xasprintf("%s/%s", folder, entry->d_name);
        if (ends_with(path, FORMAT_SUFFIX) && run_id_marks(id, path))
            input_files_add(files, path, &(struct error){0});
        free(path);
    }
    closedir(entries);
}
