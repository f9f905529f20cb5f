/* A function is a name and the place that defines it. The place is not always spelled alike: builds
 * lie in different folders, each module has its own way to a header, and without debug information
 * there may be only a module. So namesakes are sorted by the ends of their paths, and each is
 * joined to the neighbour that it resembles most, unless another has a better claim. */
#include "report/profile/functions.h"

#include "report/base/text.h"

#include <limits.h>

enum { NEIGHBOURS = 16, SAME_PLACE = INT_MAX };

struct definition {
    const char *name;
    struct function function;    /* all zeros but for `file`, if the view made the name up */
    const struct module *module; /* or NULL */
    int side;                    /* of a comparison */
    uint32_t index;              /* the caller's */
    uint32_t first;              /* the index of the one that stands for it */
};

static struct definition definition_of(const struct profile *profile, uint32_t function,
                                       const char *name, uint32_t index)
{
    struct definition result = {name, {.file = ""}, .index = index, .first = index};
    if (function != NONE)
        result.function = profile->functions.items[function];
    if (function != NONE && result.function.module != NONE)
        result.module = &profile->modules.items[result.function.module];
    return result;
}

/* Orders paths by their ends, and counts the whole components in which those agree. */
static int compare_tails(const char *a, const char *b, int *components)
{
    size_t i = strlen(a), j = strlen(b);
    for (*components = 0; i > 0 && j > 0 && a[i - 1] == b[j - 1]; i--, j--)
        *components += (i == 1 || a[i - 2] == '/') && (j == 1 || b[j - 2] == '/');
    return i > 0 && j > 0 ? a[i - 1] - b[j - 1] : (j > 0) - (i > 0);
}

static int compare_names(const struct definition *a, const struct definition *b)
{
    const struct function *f = &a->function, *g = &b->function;
    uint32_t left[] = {f->language == LANGUAGE_JS, f->line, f->column};
    uint32_t right[] = {g->language == LANGUAGE_JS, g->line, g->column};
    return strcmp(a->name, b->name) ?: memcmp(left, right, sizeof left);
}

static int compare_definitions(const void *left, const void *right)
{
    const struct definition *a = left, *b = right;
    return compare_names(a, b)
               ?: compare_tails(a->function.file, b->function.file, &(int){0})
               ?: (a->index > b->index) - (a->index < b->index);
}

static bool of_one_build(const struct definition *a, const struct definition *b)
{
    return a->side == b->side && a->module == b->module;
}

/* How well two namesakes agree in their places; 0 if they are different functions. */
static int likeness(const struct definition *a, const struct definition *b)
{
    const struct function *f = &a->function, *g = &b->function;
    bool across = a->side != b->side,
         vague = f->linkage == LINKAGE_VAGUE || g->linkage == LINKAGE_VAGUE;
    /* A symbol table gives only the last part of a path, which is nothing without its module. */
    if (strcmp(f->file, g->file) == 0 && (strchr(f->file, '/') || of_one_build(a, b)))
        return SAME_PLACE;
    int tail, related = vague || !a->module || !b->module ||
                        strcmp(file_name_of(a->module->path), file_name_of(b->module->path)) == 0;
    compare_tails(f->file, g->file, &tail);
    if (!across && (!related || f->language != LANGUAGE_NATIVE))
        return 0;
    /* One module may reach a header through a link, but has each source file once. */
    if (of_one_build(a, b) &&
        (vague ? *f->file && *g->file && tail < 2 : a->module || f->linkage == LINKAGE_INTERNAL))
        return 0;
    /* The linker's name for an external function stays when it moves to another file. */
    bool moved = across && f->linkage == LINKAGE_EXTERNAL && g->linkage == LINKAGE_EXTERNAL;
    bool unplaced = (!*f->file && (!f->linkage || g->linkage != LINKAGE_INTERNAL)) ||
                    (!*g->file && (!g->linkage || f->linkage != LINKAGE_INTERNAL));
    return tail || moved || unplaced ? 1 + related + 2 * tail : 0;
}

/* Whether the build of either has a namesake that is more like the other. */
static bool has_rival(const struct definition *a, const struct definition *b, int score,
                      const struct definition *first, const struct definition *end)
{
    for (const struct definition *other = first; other < end && score < SAME_PLACE; other++) {
        if (!of_one_build(a, b) && compare_names(a, other) == 0 &&
            ((of_one_build(other, a) && likeness(other, b) > score) ||
             (of_one_build(other, b) && likeness(other, a) > score)))
            return true;
    }
    return false;
}

/* Sets each `first`, and changes the order. */
static void join(struct definition *all, size_t count)
{
    qsort(all, count, sizeof *all, compare_definitions);
    for (size_t i = 0; i < count; i++) {
        size_t start = i > NEIGHBOURS ? i - NEIGHBOURS : 0;
        size_t end = i + NEIGHBOURS < count ? i + NEIGHBOURS : count;
        int best = 0;
        for (size_t j = i;
             j-- > start && best < SAME_PLACE && compare_names(&all[i], &all[j]) == 0;) {
            int score = likeness(&all[i], &all[j]);
            if (score > best && !has_rival(&all[i], &all[j], score, all + start, all + end)) {
                best = score;
                all[i].first = all[j].first;
            }
        }
    }
}

/* The name, with `detail` steps of its place: the file and line, the column, and then folders. */
static char *label_of(const struct definition *one, int detail)
{
    const struct function *function = &one->function;
    const char *module = one->module && !strchr(function->file, '/') ? one->module->path : "";
    if (detail == 0 || (!*module && !*function->file))
        return xstrdup(one->name);
    char *path = xasprintf("%s%s%s", module, *module && *function->file ? "/" : "", function->file);
    const char *tail = file_name_of(path);
    for (int folders = detail - 2; folders > 0 && tail > path; folders--)
        for (tail--; tail > path && tail[-1] != '/';)
            tail--;
    uint32_t column = detail > 1 ? function->column : 0;
    char *label =
        xasprintf("%s (%s%s%.0u%s%.0u)", one->name, tail, function->line ? ":" : "", function->line,
                  !column          ? ""
                  : function->line ? ":"
                                   : " #",
                  column + (column && !function->line));
    free(path);
    return label;
}

/* Gives each the shortest label that no other has. */
static void label_all(const struct definition *all, size_t count, struct strings *texts,
                      const char **labels)
{
    enum { MOST_DETAIL = 12 };
    ARRAY(uint32_t) open = {0};
    for (uint32_t i = 0; i < count; i++)
        array_push(&open, i);
    for (int detail = 0; open.count > 0; detail++) {
        struct map seen = {0};
        uint32_t *uses = xcalloc(open.count, sizeof *uses);
        array_each(i, &open) {
            char *label = label_of(&all[*i], detail > MOST_DETAIL ? 1 : detail);
            uint32_t use = ++uses[map_intern(&seen, label, strlen(label), NULL)];
            char *numbered =
                detail > MOST_DETAIL && use > 1 ? xasprintf("%s #%u", label, use) : NULL;
            labels[*i] = strings_add(texts, numbered ?: label);
            free(numbered);
            free(label);
        }
        size_t left = 0;
        array_each(i, &open) {
            if (detail <= MOST_DETAIL && uses[map_find(&seen, labels[*i], strlen(labels[*i]))] > 1)
                open.items[left++] = *i;
        }
        open.count = left;
        free(uses);
        map_free(&seen);
    }
    array_free(&open);
}

uint32_t *identify_functions(const struct profile *profile)
{
    size_t count = profile->functions.count;
    struct definition *all = xcalloc(count, sizeof *all);
    for (uint32_t i = 0; i < count; i++)
        all[i] = definition_of(profile, i, profile->functions.items[i].name, i);
    join(all, count);
    uint32_t *firsts = xcalloc(count, sizeof *firsts);
    for (size_t i = 0; i < count; i++)
        firsts[all[i].index] = all[i].first;
    free(all);
    return firsts;
}

void label_names(struct view *view, struct strings *texts)
{
    size_t count = view->names.count;
    struct definition *all = xcalloc(count, sizeof *all);
    const char **labels = xcalloc(count, sizeof *labels);
    for (uint32_t i = 0; i < count; i++)
        all[i] = definition_of(view->profile, view->names.items[i].function,
                               view->names.items[i].text, i);
    label_all(all, count, texts, labels);
    for (size_t i = 0; i < count; i++)
        view->names.items[i].label = labels[i];
    free(labels);
    free(all);
}

struct matching match_functions(const struct view *older, const struct view *newer, bool same_run)
{
    size_t split = older->names.count, count = split + newer->names.count;
    struct definition *all = xcalloc(count, sizeof *all);
    for (uint32_t i = 0; i < count; i++) {
        const struct view *view = i < split ? older : newer;
        const struct name *name = &view->names.items[i < split ? i : i - split];
        all[i] = definition_of(view->profile, name->function, name->text, i);
        all[i].side = i >= split && older != newer;
        if (!same_run && all[i].function.line) /* lines move from one build to the next */
            all[i].function.line = all[i].function.column = 0;
    }
    join(all, count);

    uint32_t *numbers = xcalloc(count, sizeof *numbers);
    struct matching matching = {.numbers = {numbers, numbers + split}};
    for (size_t i = 0; i < count; i++) {
        bool is_new = all[i].first == all[i].index;
        numbers[all[i].index] = is_new ? matching.labels.count : numbers[all[i].first];
        if (is_new)
            all[matching.labels.count++] = all[i];
    }
    array_reserve(&matching.labels, matching.labels.count);
    label_all(all, matching.labels.count, &matching.texts, matching.labels.items);
    free(all);
    return matching;
}

void matching_free(struct matching *matching)
{
    free(matching->numbers[0]);
    array_free(&matching->labels);
    strings_free(&matching->texts);
}
