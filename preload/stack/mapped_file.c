#include "preload/stack/mapped_file.h"

#include "preload/base/sys.h"
#include "preload/host/errand.h"

#include <limits.h>
#include <string.h>

static uintptr_t scan_hex(char **text)
{
    static const char digits[] = "0123456789abcdef";
    uintptr_t number = 0;
    for (const char *digit; **text && (digit = strchr(digits, **text)); ++*text)
        number = number << 4 | (digit - digits);
    return number;
}

static bool covers(char *line, uintptr_t address)
{
    uintptr_t start = scan_hex(&line);
    line += *line == '-';
    return address >= start && address < scan_hex(&line);
}

static const char *path_in(char *line)
{
    static const char deleted[] = " (deleted)";
    char *path = strchr(line, '/');
    size_t size = path ? strlen(path) : 0;
    if (size > strlen(deleted) && strcmp(path + size - strlen(deleted), deleted) == 0)
        path[size - strlen(deleted)] = '\0';
    return path;
}

static char *find_line(int maps, uintptr_t address)
{
    static char buffer[2 * PATH_MAX];
    size_t held = 0;
    for (long got; (got = SYS(SYS_read, maps, buffer + held, sizeof buffer - held)) > 0;) {
        char *line = buffer, *end = buffer + held + got;
        for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
            *newline = '\0';
            if (covers(line, address))
                return line;
        }
        held = end - line;
        memmove(buffer, line, held);
    }
    return NULL;
}

struct search {
    uintptr_t address;
    char *line;
};

static long search_maps(void *argument)
{
    struct search *search = argument;
    /* That of /proc/self is empty once the main thread has left by pthread_exit. */
    int maps = sys_open("/proc/thread-self/maps", O_RDONLY, 0);
    if (maps < 0)
        return maps;
    search->line = find_line(maps, search->address);
    sys_close(maps);
    return 0;
}

const char *file_mapped_at(uintptr_t address)
{
    struct search search = {address, NULL};
    run_errand(search_maps, &search);
    return search.line ? path_in(search.line) : NULL;
}
