/* The options that all reading commands share. */
#include "report/base/suggest.h"
#include "report/commands/options.h"

#include <errno.h>
#include <sys/stat.h>

const struct option_spec selector_options[] = {
    {"metric", 0, "METRIC",
     "alloc (all bytes ever allocated), live (not yet freed), peak (live when the heap was "
     "largest), alloc-count or live-count"},
    {"heap", 0, "HEAP", "malloc, mmap, js or java, or several with commas (default: all but mmap)"},
    {"at", 0, "WHEN",
     "the moment to look at: 90s, -10m (before the end), 50%, an ISO time, peak, or a mark's name "
     "(default: the end)"},
    {"focus", 0, "REGEX", "keep only stacks with a function that matches"},
    {"ignore", 0, "REGEX", "leave out stacks with a function that matches"},
    {"thread", 0, "REGEX", "keep only threads whose name matches"},
    {"tag", 0, "KEY=VALUE", "keep only processes with this tag or stacks with this label; repeats"},
    {"by", 0, "KEY", "split by a tag or label, or by thread, heap, type, pid or program"},
    {"all-frames", 0, NULL, "show the inner frames of Node.js and the JVM too"},
    {"debug-dir", 0, "DIR", "look here for binaries and debug files; repeats"},
    {"sysroot", 0, "DIR", "the root of the container or machine that made the recording"},
    {0},
};

static bool parse_metric(const char *word, enum metric *metric, struct error *error)
{
    const char *names[METRIC_LIVE_COUNT];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        names[i] = metric_name(METRIC_ALLOC + i);
    size_t index;
    if (!choose_word("--metric", word, names, COUNT_OF(names), &index, error))
        return false;
    *metric = METRIC_ALLOC + index;
    return true;
}

static bool parse_heaps(const char *list, unsigned *heaps, struct error *error)
{
    const char *names[HEAP_COUNT];
    for (size_t i = 0; i < HEAP_COUNT; i++)
        names[i] = heap_name(i);
    char *copy = xstrdup(list), *rest = copy;
    bool known = true;
    for (char *word; known && (word = strsep(&rest, ","));) {
        size_t index;
        known = choose_word("--heap", word, names, HEAP_COUNT, &index, error);
        *heaps |= 1U << index;
    }
    free(copy);
    return known;
}

static bool add_tag(struct selection *selection, const char *text, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return fail_with_hint(error, "For example: --tag host=db1", "--tag: '%s' is not KEY=VALUE",
                              text);
    struct pair *tags =
        xreallocarray((void *)selection->tags, selection->tag_count + 1, sizeof *tags);
    tags[selection->tag_count++] =
        (struct pair){xasprintf("%.*s", (int)(equals - text), text), equals + 1};
    selection->tags = tags;
    return true;
}

static bool check_folder(const struct pair *option, struct error *error)
{
    struct stat status;
    int cause = stat(option->value, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return cause == 0 || fail(error, "--%s %s: %s", option->key, option->value, strerror(cause));
}

static void add_debug_dir(struct symbol_options *symbols, const char *path)
{
    const char **paths =
        xreallocarray((void *)symbols->debug_dirs, symbols->debug_dir_count + 1, sizeof *paths);
    paths[symbols->debug_dir_count++] = path;
    symbols->debug_dirs = paths;
}

static bool apply_option(struct invocation *invocation, const struct pair *option,
                         struct error *error)
{
    struct selection *selection = &invocation->selection;
    if (strcmp(option->key, "metric") == 0)
        return parse_metric(option->value, &selection->metric, error);
    if (strcmp(option->key, "heap") == 0)
        return parse_heaps(option->value, &selection->heaps, error);
    if (strcmp(option->key, "tag") == 0)
        return add_tag(selection, option->value, error);
    if (strcmp(option->key, "sysroot") == 0)
        return check_folder(option, error);
    if (strcmp(option->key, "debug-dir") == 0) {
        add_debug_dir(&invocation->symbols, option->value);
        return check_folder(option, error);
    }
    return true;
}

bool selectors_parse(struct invocation *invocation, struct error *error)
{
    invocation->selection = (struct selection){
        .at = option_value(invocation, "at"),
        .focus = option_value(invocation, "focus"),
        .ignore = option_value(invocation, "ignore"),
        .thread = option_value(invocation, "thread"),
        .by = option_value(invocation, "by"),
        .all_frames = option_value(invocation, "all-frames") != NULL,
    };
    invocation->symbols.sysroot = option_value(invocation, "sysroot");
    array_each(option, &invocation->options) {
        if (!apply_option(invocation, option, error))
            return false;
    }
    return true;
}

void selectors_free(struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->selection.tag_count; i++)
        free((void *)invocation->selection.tags[i].key);
    free((void *)invocation->selection.tags);
    free((void *)invocation->symbols.debug_dirs);
}
