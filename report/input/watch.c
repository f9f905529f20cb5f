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
            array_push(&watched->all, (struct watched_input){xstrdup(path), is_folder});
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
    array_each(input, &watched->all)
        free(input->path);
    array_free(&watched->all);
}

void list_watched(const struct watched_inputs *watched, struct input_files *files)
{
    array_each(input, &watched->all)
        input_files_add(files, input->path, &(struct error){0});
}

/* Whether any of the files from `first` on holds anything. */
static bool has_content(const struct input_files *list, size_t first)
{
    struct stat status;
    for (size_t i = first; i < list->files.count; i++) {
        if (stat(list->files.items[i].path, &status) == 0 && status.st_size > 0)
            return true;
    }
    return false;
}

void list_watched_profiles(const struct watched_inputs *watched, struct input_files *files,
                           struct input_files *passed_over)
{
    array_each(input, &watched->all) {
        size_t first = files->files.count;
        bool is_there = input_files_add(files, input->path, &(struct error){0});
        if (input->is_folder)
            input_files_add_others(has_content(files, first) ? passed_over : files, input->path);
        else if (!is_there)
            input_files_add_missing(files, input->path);
    }
}
