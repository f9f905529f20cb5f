#include "report/analysis/growth/suppressions.h"

#include "report/base/file.h"
#include "report/base/text.h"

enum { FILE_LIMIT = 1 << 20 };

static const char PREFIX[] = "leak:";

static void add_pattern(struct suppressions *suppressions, const char *pattern)
{
    array_push(&suppressions->patterns, xstrdup(pattern));
    /* LeakSanitizer's C++ names have parameter lists, and ours have none. */
    const char *parameters = strrchr(pattern, '(');
    if (parameters && parameters > pattern + strspn(pattern, "^*"))
        array_push(&suppressions->patterns,
                   xasprintf("%.*s$", (int)(parameters - pattern), pattern));
}

bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error)
{
    struct contents contents;
    if (!read_text_file(path, FILE_LIMIT, &contents, error))
        return false;
    bool valid = true;
    char *rest = contents.bytes, *line;
    for (size_t number = 1; valid && (line = take_line(&rest)); number++) {
        if (!*line || *line == '#')
            continue;
        valid = starts_with(line, PREFIX) && line[strlen(PREFIX)];
        if (valid) {
            line += strlen(PREFIX);
            add_pattern(suppressions, line + strspn(line, " \t"));
        } else {
            error_set(error, "%s:%zu: expected leak:PATTERN, not '%.60s'", path, number, line);
            error_hint(error, "Each line is like leak:fill_cache, or a comment after #.");
        }
    }
    free(contents.bytes);
    return valid;
}

void suppressions_free(struct suppressions *suppressions)
{
    array_each(pattern, &suppressions->patterns)
        free(*pattern);
    array_free(&suppressions->patterns);
}

bool pattern_matches(const char *pattern, const char *text)
{
    if (!*text)
        return false;
    bool anchored = *pattern == '^';
    for (pattern += anchored;; anchored = false) {
        size_t size = strcspn(pattern, "*$"), left = strlen(text);
        if (pattern[size] == '$')
            return (anchored ? left == size : left >= size) &&
                   memcmp(text + left - size, pattern, size) == 0;
        const char *found = memmem(text, left, pattern, size);
        if (!found || (anchored && found != text))
            return false;
        if (!pattern[size])
            return true;
        text = found + size;
        pattern += size + 1;
    }
}

static bool any_matches(const struct suppressions *suppressions, const char *text)
{
    array_each(pattern, &suppressions->patterns)
        if (pattern_matches(*pattern, text))
            return true;
    return false;
}

static bool location_matches(const struct suppressions *suppressions, const struct profile *profile,
                             const struct location *location)
{
    for (uint32_t i = 0; i < location->frame_count; i++) {
        const struct frame *frame = &profile->frames.items[location->first_frame + i];
        if (any_matches(suppressions, profile->functions.items[frame->function].name) ||
            any_matches(suppressions, frame->file))
            return true;
    }
    return location->module != NONE &&
           any_matches(suppressions, profile->modules.items[location->module].path);
}

/* Goes by the stacks as they were recorded, so that frames which the view folds away count too. */
bool *suppressed_paths(const struct suppressions *suppressions, const struct view *view)
{
    const struct profile *profile = view->profile;
    bool *suppressed = xcalloc(view->paths.count, sizeof *suppressed);
    if (!suppressions || suppressions->patterns.count == 0)
        return suppressed;
    bool *locations = xcalloc(profile->locations.count, sizeof *locations);
    for (size_t i = 0; i < profile->locations.count; i++)
        locations[i] = location_matches(suppressions, profile, &profile->locations.items[i]);
    for (size_t i = 0; i < view->paths.count; i++) {
        const struct stack *stack = path_stack(view, i);
        for (uint32_t depth = 0; depth < stack->depth; depth++)
            suppressed[i] |= locations[stack->locations[depth]];
    }
    free(locations);
    return suppressed;
}
