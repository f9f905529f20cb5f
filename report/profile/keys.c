#include "report/profile/keys.h"

#include "report/base/suggest.h"
#include "report/profile/distribution.h"

char *process_key_value(const struct process *process, const char *key)
{
    const char *tag = process_tag(process, key);
    if (tag)
        return xstrdup(tag);
    if (strcmp(key, "pid") == 0 && process->pid != 0)
        return xasprintf("%ld", process->pid);
    if (strcmp(key, "program") == 0 && *process->program)
        return xstrdup(process->program);
    if (strcmp(key, "state") == 0 && process->state != PROCESS_SNAPSHOT)
        return xstrdup(process->state == PROCESS_RUNNING ? "running" : "ended");
    return NULL;
}

bool stack_key_value(const struct stack *stack, const char *key, struct span *value)
{
    struct span label;
    for (const char *labels = stack->labels; take_label(&labels, &label, value);) {
        if (span_is(label, key))
            return true;
    }
    *value = span_of(strcmp(key, "thread") == 0 ? stack->thread
                     : strcmp(key, "type") == 0 ? stack->type
                     : strcmp(key, "heap") == 0 ? heap_name(stack->heap)
                                                : "");
    return value->size > 0;
}

static void collect_keys(const struct profile *profile, struct strings *keys)
{
    static const char *const built_in[] = {"thread", "heap", "type", "pid", "program", "state"};
    array_each(process, &profile->processes) {
        array_each(tag, &process->tags)
            strings_add(keys, tag->key);
    }
    array_each(stack, &profile->stacks) {
        struct span key, value;
        for (const char *labels = stack->labels; take_label(&labels, &key, &value);)
            strings_add_sized(keys, key.start, key.size);
    }
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        strings_add(keys, built_in[i]);
}

static void collect_values(const struct profile *profile, const char *key, struct strings *values)
{
    array_each(process, &profile->processes) {
        char *value = process_key_value(process, key);
        if (value)
            strings_add(values, value);
        free(value);
    }
    array_each(stack, &profile->stacks) {
        struct span value;
        if (stack_key_value(stack, key, &value))
            strings_add_sized(values, value.start, value.size);
    }
}

static bool holds(const struct strings *set, const char *word)
{
    return map_find(&set->map, word, strlen(word)) != MAP_ABSENT;
}

static void hint_members(struct error *error, const char *typed, const struct strings *set)
{
    ARRAY(const char *) words = {0};
    array_each(key, &set->map.keys)
        array_push(&words, key->bytes);
    hint_choices(error, typed, words.items, words.count);
    array_free(&words);
}

bool profile_has_key(const struct profile *profile, const char *key)
{
    struct strings keys = {0};
    collect_keys(profile, &keys);
    bool known = holds(&keys, key);
    strings_free(&keys);
    return known;
}

bool check_key(const struct profile *profile, const char *option, const char *key,
               const char *value, struct error *error)
{
    struct strings keys = {0}, values = {0};
    collect_keys(profile, &keys);
    bool known = holds(&keys, key);
    if (!known && !value && axis_named(profile, key)) {
        error_set(error, "%s %s is not for this command or format", option, key);
        error_hint(error, "It is for top, report, and folded or speedscope exports.");
    } else if (!known) {
        for (enum axis axis = AXIS_SIZE; !value && axis <= AXIS_LIFETIME; axis++)
            strings_add(&keys, axis_name(axis));
        error_set(error, "%s: no input has a tag or label '%s'", option, key);
        hint_members(error, key, &keys);
    } else if (value) {
        collect_values(profile, key, &values);
        known = holds(&values, value);
        if (!known) {
            error_set(error, "%s: no input has %s=%s", option, key, value);
            hint_members(error, value, &values);
        }
    }
    strings_free(&keys);
    strings_free(&values);
    return known;
}
