/* The library's HEAPPROF_ variables. The input is the environment: one NAME=VALUE a line. */
#include "preload/host/settings.h"
#include "preload/host/environment.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_INPUT_SIZE = 8192 };

static char lines[MAX_INPUT_SIZE + 1];
static size_t lines_size;

const char *host_variable(const char *name)
{
    size_t size = strlen(name);
    for (const char *line = lines; line < lines + lines_size; line += strlen(line) + 1) {
        if (strncmp(line, name, size) == 0 && line[size] == '=')
            return line + size + 1;
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lines_size = size < MAX_INPUT_SIZE ? size : MAX_INPUT_SIZE;
    for (size_t i = 0; i < lines_size; i++)
        lines[i] = (char)(data[i] == '\n' ? '\0' : data[i]);
    lines[lines_size] = '\0';

    settings = (struct settings){0};
    bool accepted = !settings_read().complaint;
    if (accepted && (settings.folder[0] != '/' || settings.max_size < 64 * 1024))
        abort();
    return 0;
}
