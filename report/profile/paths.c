#include "report/profile/paths.h"

#include "report/base/progress.h"
#include "report/profile/chunks.h"
#include "report/profile/fold.h"
#include "report/profile/functions.h"
#include "report/profile/keys.h"

enum answer { UNASKED, NO, YES };

/* What a process contributes to its paths. */
struct group {
    uint32_t process;
    char *by_value;  /* or NULL */
    bool *has_tag;   /* for each of the selection's tags */
    bool keeps_leaf; /* its stacks may not be of allocations, so malloc is a function like any */
};

struct builder {
    struct view *view;
    const struct profile *profile;
    const struct selection *selection;

    uint32_t *identities; /* from identify_functions() */
    struct map group_index;
    struct map line_index;       /* of (name, file, line) */
    ARRAY(uint32_t) line_frames; /* the frame that stands for each of those */
    struct step *frame_steps;    /* for each frame; the name is NONE until it is needed */
    uint8_t *is_allocator;       /* an enum answer for each function */
    ARRAY(uint8_t) name_filters; /* for each name, a bit for each filter that it matches */
    struct fold_stack expanded;
    uint8_t *runtimes; /* for each frame, from runtimes_of() */
    ARRAY(struct step) steps;
    struct index path_index;
    uint32_t *borrowed; /* for each of the lender's paths, ours or NONE; NULL if none is lent */
    bool *is_placed;    /* for each stack: whether the first group has its path */
};

/* The key is the text, then whatever tells it from others like it, so it serves as the text too. */
static uint32_t intern_name(struct builder *builder, const char *key, size_t size,
                            uint32_t function)
{
    struct view *view = builder->view;
    bool added;
    uint32_t name = map_intern(&view->private->name_index, key, size, &added);
    if (added) {
        const char *text = view->private->name_index.keys.items[name].bytes;
        array_push(&view->names, (struct name){text, .function = function});
        array_push(&builder->name_filters,
                   filter_matches(view, FILTER_FOCUS, text) << FILTER_FOCUS |
                       filter_matches(view, FILTER_IGNORE, text) << FILTER_IGNORE);
    }
    return name;
}

static uint32_t function_name(struct builder *builder, uint32_t index)
{
    index = builder->identities[index];
    const struct function *function = &builder->profile->functions.items[index];
    size_t size = strlen(function->name);
    /* One that has nothing but a name may be a step that an earlier view made up. */
    if (!*function->file && function->module == NONE && function->language != LANGUAGE_JS)
        return intern_name(builder, function->name, size, index);
    char *key = xasprintf("%s %u", function->name, index);
    size_t key_size = strlen(key);
    key[size] = '\0';
    uint32_t name = intern_name(builder, key, key_size, index);
    free(key);
    return name;
}

static struct step made_up_step(struct builder *builder, const char *text)
{
    return (struct step){intern_name(builder, text, strlen(text), NONE), NONE};
}

/* Frames of one name and line give one step, whatever their addresses. */
static struct step frame_step(struct builder *builder, uint32_t index)
{
    struct step *step = &builder->frame_steps[index];
    if (step->name != NONE)
        return *step;
    const struct frame *frame = &builder->profile->frames.items[index];
    step->name = function_name(builder, frame->function);
    uint64_t key[] = {(uint64_t)step->name << 32 | frame->line, (uintptr_t)frame->file};
    bool added;
    uint32_t line = map_intern(&builder->line_index, key, sizeof key, &added);
    if (added)
        array_push(&builder->line_frames, index);
    step->frame = builder->line_frames.items[line];
    return *step;
}

static void drop_allocator(struct builder *builder)
{
    struct fold_stack *expanded = &builder->expanded;
    for (; expanded->steps.count > 1; expanded->steps.count--) {
        const struct function *leaf = fold_function(expanded, expanded->steps.count - 1);
        if (!leaf)
            return;
        uint8_t *answer = &builder->is_allocator[leaf - builder->profile->functions.items];
        if (*answer == UNASKED)
            *answer = is_allocator_function(builder->profile, leaf) ? YES : NO;
        if (*answer == NO)
            return;
    }
}

/* Sets the expanded steps to a stack's frames. Returns the runtimes whose signs are among them. */
static unsigned spell_out(struct builder *builder, const struct stack *stack)
{
    __auto_type steps = builder->expanded.steps;
    const struct location *locations = builder->profile->locations.items;
    unsigned runtimes = 0;
    steps.count = 0;
    for (uint32_t i = stack->depth; i-- > 0;) {
        struct location location = locations[stack->locations[i]];
        if (location.frame_count == 0)
            array_push(&steps, (struct fold_step){NONE, "[unknown]"});
        for (uint32_t j = location.frame_count; j-- > 0;) {
            array_push(&steps, (struct fold_step){location.first_frame + j, NULL});
            runtimes |= builder->runtimes[location.first_frame + j];
        }
    }
    builder->expanded.steps = steps;
    return runtimes;
}

static void expand(struct builder *builder, const struct group *group, const struct stack *stack)
{
    struct fold_stack *expanded = &builder->expanded;
    expanded->stack = stack;
    unsigned runtimes = spell_out(builder, stack);
    /* In the mmap heap an allocator is the code that asked. */
    if (stack->heap == HEAP_MALLOC && !group->keeps_leaf)
        drop_allocator(builder);
    if (stack->heap == HEAP_POOL && !builder->selection->all_frames)
        fold_pool(expanded);
    if (!builder->selection->all_frames)
        fold_runtimes(expanded, runtimes);
    if (expanded->steps.count == 0) {
        const char *text = stack->flags & STACK_OTHER ? "[other]" : "[unknown]";
        array_push(&expanded->steps, (struct fold_step){NONE, text});
    }
}

static bool has_tags(const struct builder *builder, const struct group *group,
                     const struct stack *stack)
{
    for (size_t i = 0; i < builder->selection->tag_count; i++) {
        const struct pair *tag = &builder->selection->tags[i];
        struct span value;
        if (!group->has_tag[i] &&
            !(stack_key_value(stack, tag->key, &value) && span_is(value, tag->value)))
            return false;
    }
    return true;
}

static struct step by_step(struct builder *builder, const struct group *group,
                           const struct stack *stack)
{
    const char *key = builder->selection->by;
    struct span value;
    if (!stack_key_value(stack, key, &value))
        value = span_of(group->by_value ? group->by_value : "(none)");
    char *text = xasprintf("%s=%.*s", key, (int)value.size, value.start);
    struct step step = made_up_step(builder, text);
    free(text);
    return step;
}

/* Appends the expanded steps. Returns whether they pass --focus and --ignore. */
static bool add_steps(struct builder *builder)
{
    unsigned matched = 0;
    array_reserve(&builder->steps, builder->steps.count + builder->expanded.steps.count);
    struct step *next = builder->steps.items + builder->steps.count;
    builder->steps.count += builder->expanded.steps.count;
    array_each(from, &builder->expanded.steps) {
        struct step step = from->frame == NONE ? made_up_step(builder, from->made_up)
                                               : frame_step(builder, from->frame);
        matched |= builder->name_filters.items[step.name];
        *next++ = step;
    }
    return matched == (unsigned)(builder->selection->focus != NULL) << FILTER_FOCUS;
}

static bool is_same_path(const void *context, uint32_t index, const void *key)
{
    const struct view *view = context;
    const struct path *a = &view->paths.items[index], *b = key;
    const struct stack *stacks = view->profile->stacks.items;
    return a->depth == b->depth && memcmp(a->steps, b->steps, a->depth * sizeof *a->steps) == 0 &&
           is_same_context(&stacks[a->stack], &stacks[b->stack]) &&
           stacks[a->stack].is_chunk == stacks[b->stack].is_chunk;
}

static uint32_t intern_path(struct builder *builder, uint32_t stack)
{
    struct view *view = builder->view;
    struct path path = {builder->steps.items, builder->steps.count, stack};
    size_t size = path.depth * sizeof *path.steps;
    uint64_t hash =
        hash_bytes(path.steps, size) + hash_context(&view->profile->stacks.items[stack]);
    uint32_t index =
        index_intern(&builder->path_index, hash, view->paths.count, is_same_path, view, &path);
    if (index == view->paths.count) {
        path.steps = arena_copy(&view->private->steps, path.steps, size);
        array_push(&view->paths, path);
    }
    return index;
}

static uint32_t borrow_path(struct builder *builder, uint32_t lent)
{
    struct view *view = builder->view;
    if (builder->borrowed[lent] == NONE) {
        builder->borrowed[lent] = view->paths.count;
        array_push(&view->paths, view->private->lender->paths.items[lent]);
    }
    return builder->borrowed[lent];
}

static uint32_t make_path(struct builder *builder, const struct group *group, uint32_t index)
{
    struct view *view = builder->view;
    const struct stack *stack = &builder->profile->stacks.items[index];
    if (!view_has_stack(view, stack) || !has_tags(builder, group, stack) ||
        (builder->selection->thread && !filter_matches(view, FILTER_THREAD, stack->thread)))
        return NONE;

    uint32_t lent =
        builder->borrowed ? view_path_of(view->private->lender, group->process, index) : NONE;
    if (lent != NONE)
        return borrow_path(builder, lent);

    builder->steps.count = 0;
    if (builder->selection->by)
        array_push(&builder->steps, by_step(builder, group, stack));
    if (stack->flags & STACK_CUT)
        array_push(&builder->steps, made_up_step(builder, "[cut]"));
    expand(builder, group, stack);
    return add_steps(builder) ? intern_path(builder, index) : NONE;
}

static void place_stack(struct builder *builder, const struct group *group, uint32_t stack)
{
    struct view_private *private = builder->view->private;
    uint32_t key[] = {private->group_of[group->process], stack};
    bool is_new = true;
    if (key[0] == 0) {
        builder->is_placed[stack] = true;
        private->first_group_paths[stack] = make_path(builder, group, stack);
    } else {
        map_intern(&private->other_index, key, sizeof key, &is_new);
        if (is_new)
            array_push(&private->other_paths, make_path(builder, group, stack));
    }
    if (is_new)
        progress_at(stack, builder->profile->stacks.count);
}

uint32_t view_path_of(const struct view *view, uint32_t process, uint32_t stack)
{
    const struct view_private *private = view->private;
    uint32_t key[] = {private->group_of[process], stack};
    if (key[0] == 0)
        return private->first_group_paths[stack];
    uint32_t index = map_find(&private->other_index, key, sizeof key);
    return index == MAP_ABSENT ? NONE : private->other_paths.items[index];
}

static struct group group_of(const struct selection *selection, const struct process *process)
{
    struct group group = {
        .by_value = selection->by ? process_key_value(process, selection->by) : NULL,
        .has_tag = xcalloc(selection->tag_count, sizeof(bool)),
        .keeps_leaf = process->unitless,
    };
    for (size_t i = 0; i < selection->tag_count; i++) {
        char *value = process_key_value(process, selection->tags[i].key);
        group.has_tag[i] = value && strcmp(value, selection->tags[i].value) == 0;
        free(value);
    }
    return group;
}

static uint32_t number_group(struct builder *builder, const struct group *group)
{
    ARRAY(char) key = {0};
    array_push(&key, (char)group->keeps_leaf);
    for (size_t i = 0; i < builder->selection->tag_count; i++)
        array_push(&key, (char)group->has_tag[i]);
    for (const char *letter = group->by_value; letter && *letter; letter++)
        array_push(&key, *letter);
    uint32_t number = map_intern(&builder->group_index, key.items, key.count, NULL);
    array_free(&key);
    return number;
}

/* What its tags leave open, the labels of one of its stacks can settle. */
static bool is_selected(const struct builder *builder, const struct process *process,
                        const struct group *group)
{
    if (!memchr(group->has_tag, false, builder->selection->tag_count))
        return true;
    array_each(change, &process->changes) {
        if (has_tags(builder, group, &builder->profile->stacks.items[change->stack]))
            return true;
    }
    return false;
}

static void add_process(struct builder *builder, uint32_t index)
{
    struct view *view = builder->view;
    const struct process *process = &builder->profile->processes.items[index];
    struct group group = group_of(builder->selection, process);
    group.process = index;
    if (is_selected(builder, process, &group)) {
        uint32_t number = view->private->group_of[index] = number_group(builder, &group);
        view->lives[index].paths = number == 0 ? view->private->first_group_paths : NULL;
        array_push(&view->processes, index);
        array_each(change, &process->changes) {
            prefetch_changes(change);
            if (number > 0 || !builder->is_placed[change->stack])
                place_stack(builder, &group, change->stack);
        }
        array_each(shortage, &process->shortages)
            if (shortage->stack != NONE && (number > 0 || !builder->is_placed[shortage->stack]))
                place_stack(builder, &group, shortage->stack);
    }
    free(group.by_value);
    free(group.has_tag);
}

static bool compile_filter(struct builder *builder, enum filter filter, const char *option,
                           const char *pattern, struct error *error)
{
    if (!pattern)
        return true;
    int failure =
        regcomp(&builder->view->private->filters[filter], pattern, REG_EXTENDED | REG_NOSUB);
    builder->view->private->has_filter[filter] = failure == 0;
    if (failure == 0)
        return true;
    char reason[128];
    regerror(failure, &builder->view->private->filters[filter], reason, sizeof reason);
    return fail_with_hint(error,
                          "Put a backslash before any of ( ) [ { * + ? | that is part of a name.",
                          "%s: '%s' is not a regular expression: %s", option, pattern, reason);
}

static bool prepare_selectors(struct builder *builder, struct error *error)
{
    const struct selection *selection = builder->selection;
    for (size_t i = 0; i < selection->tag_count; i++) {
        const struct pair *tag = &selection->tags[i];
        if (!check_key(builder->profile, "--tag", tag->key, tag->value, error))
            return false;
    }
    return (!selection->by || check_key(builder->profile, "--by", selection->by, NULL, error)) &&
           compile_filter(builder, FILTER_FOCUS, "--focus", selection->focus, error) &&
           compile_filter(builder, FILTER_IGNORE, "--ignore", selection->ignore, error) &&
           compile_filter(builder, FILTER_THREAD, "--thread", selection->thread, error) &&
           compile_filter(builder, FILTER_OWN, "--own", selection->own, error) &&
           compile_filter(builder, FILTER_NOT_OWN, "--not-own", selection->not_own, error);
}

static uint32_t *filled(size_t count, uint32_t value)
{
    uint32_t *items = xreallocarray(NULL, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = value;
    return items;
}

/* Borrowed steps keep the numbers of their names. A view of fewer heaps would be left with names
 * that it has no use for, and which could make others ambiguous. */
static void prepare_to_borrow(struct builder *builder)
{
    const struct view *lender = builder->view->private->lender;
    if (!lender || lender->heaps & ~builder->view->heaps)
        return;
    builder->borrowed = filled(lender->paths.count, NONE);
    for (size_t i = 0; i < lender->names.count; i++) {
        const struct map_key *key = &lender->private->name_index.keys.items[i];
        intern_name(builder, key->bytes, key->size, lender->names.items[i].function);
    }
}

static void builder_free(struct builder *builder)
{
    map_free(&builder->group_index);
    map_free(&builder->line_index);
    array_free(&builder->line_frames);
    array_free(&builder->name_filters);
    array_free(&builder->expanded.steps);
    array_free(&builder->steps);
    index_free(&builder->path_index);
    free(builder->runtimes);
    free(builder->borrowed);
    free(builder->is_placed);
    free(builder->identities);
    free(builder->frame_steps);
    free(builder->is_allocator);
}

bool paths_build(struct view *view, const struct selection *selection, struct error *error)
{
    const struct profile *profile = view->profile;
    view->private->group_of = filled(profile->processes.count, NONE);
    view->private->first_group_paths = filled(profile->stacks.count, NONE);
    struct builder builder = {
        .view = view,
        .profile = profile,
        .selection = selection,
        .identities = identify_functions(profile),
        .frame_steps = xcalloc(profile->frames.count, sizeof(struct step)),
        .is_allocator = xcalloc(profile->functions.count, 1),
        .runtimes = runtimes_of(profile),
        .is_placed = xcalloc(profile->stacks.count, sizeof(bool)),
        .expanded.profile = profile,
    };
    for (size_t i = 0; i < profile->frames.count; i++)
        builder.frame_steps[i].name = NONE;

    bool prepared = prepare_selectors(&builder, error);
    prepare_to_borrow(&builder);
    for (uint32_t i = 0; prepared && i < profile->processes.count; i++)
        add_process(&builder, i);
    label_names(view, &view->private->labels);
    builder_free(&builder);
    if (prepared && selection->tag_count > 0 && view->processes.count == 0)
        return fail(error, "--tag: no process has all of these tags at once");
    return prepared;
}
