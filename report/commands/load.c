#include "report/base/terminal.h"
#include "report/commands/command.h"
#include "report/input/input.h"
#include "report/input/outside.h"
#include "report/profile/owner.h"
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
    if (shown < count) {
        char *rest = xasprintf("%zu more warnings are not shown", count - shown);
        print_warning(rest, "Give fewer inputs to see them.");
        free(rest);
    }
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

static void warn_of_empty_view(struct profile *notes, const struct view *view)
{
    unsigned heaps = heaps_present(view->profile);
    if (heaps == 0) {
        profile_warn(notes, NULL, "the input holds no allocations");
    } else if (heaps & view->heaps) {
        profile_warn(notes,
                     "--focus, --ignore and --thread match any part of a name, and mind the case.",
                     "no stack passes the selectors");
    } else {
        char *hint = xasprintf("Try --heap %s.", heap_name(__builtin_ctz(heaps)));
        profile_warn(notes, hint, "the input holds nothing of the selected heap");
        free(hint);
    }
}

bool open_noted_view(const struct invocation *invocation, const struct profile *profile,
                     struct view *view, struct profile *notes, struct error *error)
{
    if (!view_open(view, profile, &invocation->selection, error))
        return false;
    /* Whatever judges a process looks at its mappings too. */
    bool judges_mappings = view->selection.judges && !view->selection.heaps &&
                           heaps_present(profile) == 1U << HEAP_MMAP;
    if (view->paths.count == 0 && !judges_mappings)
        warn_of_empty_view(notes, view);
    const char *option = invocation->symbols.skip_names ? NULL : idle_owner_option(view);
    if (option)
        profile_warn(notes, NULL, "%s matches no function, source file or module", option);
    return true;
}

bool open_selected_view(const struct invocation *invocation, const struct profile *profile,
                        struct view *view, struct error *error)
{
    struct profile notes = {0};
    bool opened = open_noted_view(invocation, profile, view, &notes, error);
    print_warnings(&notes);
    profile_free(&notes);
    return opened;
}
