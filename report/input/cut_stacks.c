#include "report/input/cut_stacks.h"

#include "report/base/text.h"

static const double NOTED_SHARE = 0.01;

struct bytes {
    double allocated, live;
};

struct cause {
    unsigned reason; /* one of STACK_CUT_REASONS */
    uint32_t module; /* of the last frame, or NONE */
    struct bytes bytes;
};

static void add_change(struct bytes *bytes, const struct change *change)
{
    bytes->allocated += change->kind == CHANGE_ALLOCATED ? change->amount->bytes : 0;
    bytes->live += change_sign(change) * change->amount->bytes;
}

static char *explanation(unsigned reason, const char *file)
{
    if (!file)
        return xstrdup("Some stacks end early, at [cut], in generated code that keeps no frame "
                       "pointer. Tell its compiler to keep one.");
    if (reason & STACK_NO_TABLES)
        return xasprintf("Some stacks end early, at [cut], in code of %s that has no unwind "
                         "tables. Rebuild it with -fasynchronous-unwind-tables.",
                         file);
    if (reason & STACK_COMPLEX_RULES)
        return xasprintf("Some stacks end early, at [cut], in code of %s whose unwind rules are "
                         "too complex. Record with HEAPPROF_UNWINDER=libunwind.",
                         file);
    return xasprintf("Some stacks end early, at [cut], in code of %s whose unwind rules lead to no "
                     "caller. Correct the .cfi directives of its assembly, and rebuild it.",
                     file);
}

static void add_note(struct profile *profile, struct process *process, const struct cause *cause)
{
    const char *file =
        cause->module == NONE ? NULL : file_name_of(profile->modules.items[cause->module].path);
    char *key = xasprintf("cut-%u-%s", cause->reason, file ? file : "generated");
    char *sentence = explanation(cause->reason, file);
    array_push(&process->notes, (struct pair){strings_add(&profile->strings, key),
                                              strings_add(&profile->strings, sentence)});
    free(sentence);
    free(key);
}

static bool has_cut_stack(const struct profile *profile, const struct process *process)
{
    array_each(stack, &process->numbered_stacks)
        if (*stack != NONE && profile->stacks.items[*stack].flags & STACK_CUT_REASONS)
            return true;
    return false;
}

void note_cut_stacks(struct profile *profile, struct process *process)
{
    if (!has_cut_stack(profile, process))
        return;
    ARRAY(struct cause) causes = {0};
    struct map index = {0};
    struct bytes total = {0};
    array_each(change, &process->changes) {
        const struct stack *stack = &profile->stacks.items[change->stack];
        add_change(&total, change);
        if (!(stack->flags & STACK_CUT_REASONS) || stack->depth == 0)
            continue;
        uint32_t module = profile->locations.items[stack->locations[stack->depth - 1]].module;
        uint32_t key[] = {stack->flags & STACK_CUT_REASONS, module};
        bool added;
        size_t place = map_intern(&index, key, sizeof key, &added);
        if (place >= causes.count)
            array_push(&causes, (struct cause){.reason = key[0], .module = module});
        add_change(&causes.items[place].bytes, change);
    }
    array_each(cause, &causes) {
        if (cause->bytes.allocated > NOTED_SHARE * total.allocated ||
            cause->bytes.live > NOTED_SHARE * total.live)
            add_note(profile, process, cause);
    }
    map_free(&index);
    array_free(&causes);
}
