#include "report/commands/warn_once.h"

#include "report/base/terminal.h"

enum { MOST_REMEMBERED = 10000 };

void warn_once(struct map *printed, const char *message, const char *hint)
{
    if (printed->keys.count > MOST_REMEMBERED)
        map_free(printed);
    bool added;
    map_intern(printed, message, strlen(message), &added);
    if (added)
        print_warning(message, hint);
}
