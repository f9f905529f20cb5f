#include "report/base/folder.h"

#include "report/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool make_writable_folder(const char *path)
{
    char *inside = xasprintf("%s/.", path);
    int cause = 0;
    for (char *slash = inside; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        cause = mkdir(inside, 0777) == 0 || errno == EEXIST ? 0 : errno;
        *slash = '/';
    }
    if (cause == 0 && access(inside, W_OK | X_OK) != 0)
        cause = errno;
    free(inside);
    errno = *path ? cause : ENOENT;
    return errno == 0;
}
