#include "report/input/watch.h"

#include <sys/stat.h>

bool watch_inputs(struct watched_inputs *watched, char *const *inputs, struct error *error)
{
    *watched = (struct watched_inputs){0};
    for (; *inputs; inputs++) {
        struct input_files list = {0};
        struct stat status = {0};
        bool listed = input_files_add(&list, *inputs, error);
        if (listed) {
            bool is_folder = stat(*inputs, &status) == 0 && S_ISDIR(status.st_mode);
            const char *path = is_folder ? *inputs : list.files.items[0].path;
            array_push(&watched->paths, xstrdup(path));
            watched->has_folder |= is_folder;
            watched->has_pipe |=
                !is_folder && (stat(path, &status) != 0 || !S_ISREG(status.st_mode));
        }
        input_files_free(&list);
        if (!listed)
            return false;
    }
    return true;
}

void watched_inputs_free(struct watched_inputs *watched)
{
    array_each(path, &watched->paths)
        free(*path);
    array_free(&watched->paths);
}

void list_watched(const struct watched_inputs *watched, struct input_files *files)
{
    array_each(path, &watched->paths)
        input_files_add(files, *path, &(struct error){0});
}
