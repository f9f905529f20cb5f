#include "preload/stack/maps.h"

#include "preload/base/compiler.h"
#include "preload/base/hash.h"
#include "preload/base/inherited.h"
#include "preload/host/errand.h"

#include <limits.h>
#include <string.h>

enum { BUFFER_SIZE = 2 * PATH_MAX, KNOWN_PAGE_BITS = 8 };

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

static bool forbids_execution(const char *line)
{
    const char *permissions = strchr(line, ' ');
    return permissions && !memchr(permissions, 'x', strnlen(permissions, strlen(" rwx")));
}

static char *find_line(int maps, uintptr_t address, char *buffer)
{
    size_t held = 0;
    for (long got; (got = SYS(SYS_read, maps, buffer + held, BUFFER_SIZE - held)) > 0;) {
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
    char *buffer, *line;
};

static long search_maps(void *argument)
{
    struct search *search = argument;
    /* That of /proc/self is empty once the main thread has left by pthread_exit. */
    int maps = sys_open("/proc/thread-self/maps", O_RDONLY, 0);
    if (maps < 0)
        return maps;
    search->line = find_line(maps, search->address, search->buffer);
    sys_close(maps);
    return 0;
}

const char *file_mapped_at(uintptr_t address)
{
    static char buffer[BUFFER_SIZE];
    struct search search = {address, buffer, NULL};
    run_errand(search_maps, &search);
    return search.line ? path_in(search.line) : NULL;
}

bool may_be_executable(uintptr_t address)
{
    /* Only a yes is kept, since a compiler's page is data until it has been written. */
    static uintptr_t known_pages[1 << KNOWN_PAGE_BITS];
    uintptr_t page = address / SMALLEST_PAGE;
    uintptr_t *known = &known_pages[fibonacci_hash(page, KNOWN_PAGE_BITS)];
    if (LOAD_RELAXED(*known) == page)
        return true;
    struct search search = {address, map_inherited(BUFFER_SIZE), NULL};
    if (!search.buffer)
        return true;
    run_errand(search_maps, &search);
    bool is_data = search.line && forbids_execution(search.line);
    unmap_inherited(search.buffer, BUFFER_SIZE);
    if (!is_data)
        STORE_RELAXED(*known, page);
    return !is_data;
}
