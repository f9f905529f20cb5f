#include "report/commands/run/settings.h"

#include "report/base/folder.h"
#include "report/base/units.h"

#include <errno.h>
#include <stdio.h>

static const double LARGEST_INTERVAL = 1024.0 * 1024 * 1024 * 1024;

static char *writable_folder(const char *path)
{
    return make_writable_folder(path) ? realpath(path, NULL) : NULL;
}

char *choose_folder(const struct invocation *invocation, struct error *error)
{
    const char *asked = option_value(invocation, "output");
    if (!asked || !asked[0])
        asked = getenv("HEAPPROF_OUT");
    char *folder = NULL;
    if (!asked || !asked[0]) {
        folder = writable_folder(".");
        asked = getenv("TMPDIR");
        asked = asked && asked[0] ? asked : "/tmp";
    }
    if (!folder && !(folder = writable_folder(asked))) {
        error_set(error, "%s: cannot write recordings there: %s", asked, strerror(errno));
        error_hint(error, "Name another folder with -o DIR.");
    }
    return folder;
}

bool set_interval(const char *text, struct error *error)
{
    double bytes;
    if (!text)
        return true;
    if (strcmp(text, "auto") == 0)
        return setenv("HEAPPROF_INTERVAL", text, true) == 0;
    if (!parse_size(text, &bytes) || bytes < 1 || bytes > LARGEST_INTERVAL)
        return fail_with_hint(error, "For example: 4096, 512K, auto, or 1 to record every block.",
                              "--interval: '%s' is not a size from 1 byte to 1024G", text);
    char digits[32];
    snprintf(digits, sizeof digits, "%.0f", bytes);
    return setenv("HEAPPROF_INTERVAL", digits, true) == 0;
}
