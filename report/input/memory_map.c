#include "report/input/memory_map.h"

#include "report/base/text.h"
#include "report/input/proc.h"

#include <stdlib.h>

bool memory_map_open(struct memory_map *map, long pid)
{
    *map = (struct memory_map){.file = fopen(proc_path(pid, "maps").text, "re")};
    return map->file;
}

bool memory_map_next(struct memory_map *map, struct region *region)
{
    char access[sizeof "rwxp"];
    int path_start;
    if (getline(&map->line, &map->capacity, map->file) <= 0 ||
        sscanf(map->line, "%lx-%lx %4s %lx %*x:%*x %lu %n", &region->start, &region->end, access,
               &region->offset, &region->inode, &path_start) != 5)
        return false;
    char *path = map->line + path_start;
    *strchrnul(path, '\n') = '\0';
    region->is_readable = strchr(access, 'r');
    region->is_writable = strchr(access, 'w');
    region->is_code = strchr(access, 'x');
    region->is_shared = strchr(access, 's');
    region->is_deleted = cut_deleted_mark(path);
    region->path = path;
    return true;
}

void memory_map_close(struct memory_map *map)
{
    fclose(map->file);
    free(map->line);
}

bool cut_deleted_mark(char *path)
{
    static const char mark[] = " (deleted)";
    if (!ends_with(path, mark))
        return false;
    path[strlen(path) - strlen(mark)] = '\0';
    return true;
}
