#include "report/base/terminal.h"
#include "report/commands/command.h"
#include "report/input/input.h"
#include "report/input/outside.h"
#include "report/symbols/signature.h"

/* A fleet's worth of warnings would bury the result. */
enum { MOST_WARNINGS = 12 };

void print_warnings(const struct profile *profile)
{
    /* The two sides of a comparison often have the same ones. */
    static struct map printed;
    struct warning *warnings = xcalloc(profile->warnings.count, sizeof *warnings);
    size_t count = 0;
    array_each(warning, &profile->warnings) {
        bool is_new;
        map_intern(&printed, warning->message, strlen(warning->message), &is_new);
        if (is_new)
            warnings[count++] = *warning;
    }
    size_t shown = count > MOST_WARNINGS + 1 ? MOST_WARNINGS : count;
    for (size_t i = 0; i < shown; i++) {
        bool next_has_same_hint = i + 1 < shown && warnings[i + 1].hint == warnings[i].hint;
        print_warning(warnings[i].message, next_has_same_hint ? NULL : warnings[i].hint);
    }
    if (shown < count)
        print_warningf("Give fewer inputs to see them.", "%zu more warnings are not shown",
                       count - shown);
    free(warnings);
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
    if (loaded) {
        struct observers observers = {0};
        array_each(process, &profile->processes)
            observers_complete(&observers, process);
        observers_free(&observers);
        struct symbolizer *symbolizer = symbolizer_new(&invocation->symbols);
        symbolize(symbolizer, profile);
        symbolizer_free(symbolizer);
        warn_of_unseen_allocators(profile);
    }
    print_warnings(profile);
    return loaded;
}
