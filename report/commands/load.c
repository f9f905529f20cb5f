#include "report/base/terminal.h"
#include "report/commands/command.h"
#include "report/input/input.h"

#pragma weak symbolizer_new
#pragma weak symbolizer_free
#pragma weak symbolize

/* A fleet's worth of warnings would bury the result. */
enum { MOST_WARNINGS = 12 };

void print_warnings(const struct profile *profile)
{
    const struct warning *warnings = profile->warnings.items;
    size_t count = profile->warnings.count,
           shown = count > MOST_WARNINGS + 1 ? MOST_WARNINGS : count;
    for (size_t i = 0; i < shown; i++) {
        bool next_has_same_hint = i + 1 < shown && warnings[i + 1].hint == warnings[i].hint;
        print_warning(warnings[i].message, next_has_same_hint ? NULL : warnings[i].hint);
    }
    if (shown < count) {
        char *rest = xasprintf("%zu more warnings are not shown", count - shown);
        print_warning(rest, "Give fewer inputs to see them.");
        free(rest);
    }
}

bool load_profile(const struct invocation *invocation, char *const *inputs, size_t count,
                  struct profile *profile, struct error *error)
{
    if (count == 0) {
        usage_error(invocation, error, "%s needs an input: a recording, a folder or a process id",
                    invocation->command->name);
        return false;
    }
    bool loaded = read_inputs(profile, inputs, count, error);
    if (loaded && symbolize) {
        struct symbolizer *symbolizer = symbolizer_new(&invocation->symbols);
        symbolize(symbolizer, profile);
        symbolizer_free(symbolizer);
    }
    progress_end();
    print_warnings(profile);
    return loaded;
}
