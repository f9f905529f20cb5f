/* Reads /proc/PID/maps, a line at a time:
 *
 *   START-END  ACCESS  OFFSET  DEVICE  INODE  PATH
 *   7f00-7f80  rw-s    0000    fe:01   1312   /tmp/my app.7.heapprof (deleted) */
#ifndef INPUT_MEMORY_MAP_H
#define INPUT_MEMORY_MAP_H

#include <stdbool.h>
#include <stdio.h>

struct memory_map {
    FILE *file;
    char *line;
    size_t capacity;
};

struct region {
    unsigned long start, end, offset, inode;
    bool is_readable, is_writable, is_code, is_shared, is_deleted;
    const char *path; /* less " (deleted)"; may be ""; lasts until the next region is read */
};

/* Returns false, with errno set, and then there is nothing to close. */
bool memory_map_open(struct memory_map *map, long pid);
bool memory_map_next(struct memory_map *map, struct region *region);
void memory_map_close(struct memory_map *map);

/* Cuts off the " (deleted)" that /proc puts after a path. Returns whether it was there. */
bool cut_deleted_mark(char *path);

#endif
