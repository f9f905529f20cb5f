#include "report/commands/selectors.h"

#include "report/base/suggest.h"

#include <errno.h>
#include <sys/stat.h>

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
        selection->metric = metric_named(option->value);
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

/* A regular expression that matches what any of the option's values does, or NULL. */
static char *any_pattern(const struct invocation *invocation, const char *name)
{
    char *pattern = NULL;
    array_each(option, &invocation->options) {
        if (strcmp(option->key, name) != 0)
            continue;
        char *earlier = pattern;
        pattern = xasprintf("%s%s%s", earlier ?: "", earlier ? "|" : "", option->value);
        free(earlier);
    }
    return pattern;
}

bool selectors_parse(struct invocation *invocation, struct error *error)
{
    invocation->selection = (struct selection){
        .at = option_value(invocation, "at"),
        .focus = any_pattern(invocation, "focus"),
        .ignore = any_pattern(invocation, "ignore"),
        .thread = any_pattern(invocation, "thread"),
        .own = any_pattern(invocation, "own"),
        .not_own = any_pattern(invocation, "not-own"),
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
    free((void *)invocation->selection.focus);
    free((void *)invocation->selection.ignore);
    free((void *)invocation->selection.thread);
    free((void *)invocation->selection.own);
    free((void *)invocation->selection.not_own);
    free((void *)invocation->symbols.debug_dirs);
}
