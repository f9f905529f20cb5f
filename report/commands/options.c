/* Not getopt_long: it takes abbreviations, which a new option would break, and cannot suggest. */
#include "report/commands/options.h"

#include "report/base/suggest.h"
#include "report/base/terminal.h"
#include "report/base/text.h"

#include <errno.h>
#include <stdarg.h>

struct parser {
    struct invocation *invocation;
    struct option_specs specs;
    char **next;
};

static bool unknown_option(const struct parser *parser, const char *word, struct error *error)
{
    const struct command *command = parser->invocation->command;
    const char *name = word + strspn(word, "-");
    char *typed = xasprintf("%.*s", (int)strcspn(name, "="), name);
    ARRAY(const char *) names = {0};
    each_option(spec, &parser->specs)
        array_push(&names, spec->name);
    const char *closest = closest_word(typed, names.items, names.count);
    /* Without the value, which might be a secret. */
    error_set(error, "%s has no option %.*s", command->name, (int)strcspn(word, "="), word);
    if (has_word(command->without, typed))
        error_hint(error, "It would change nothing in what %s does.", command->name);
    else if (closest)
        error_hint(error, "Did you mean --%s?", closest);
    else
        error_hint(error, "See heapprof %s --help.", command->name);
    array_free(&names);
    free(typed);
    return false;
}

/* Returns the option that a word names, and any value that is joined to it. */
static const struct option_spec *find_spec(const struct parser *parser, const char *word,
                                           const char **value)
{
    bool is_long = word[1] == '-';
    size_t size = is_long ? strcspn(word + 2, "=") : 0;
    const char *rest = word + 2 + size;
    *value = *rest == '=' ? rest + 1 : *rest ? rest : NULL;
    each_option(spec, &parser->specs) {
        /* "-format" is a mistyped long option, not -f with the value "ormat". */
        if (!is_long && *rest && strcmp(word + 1, spec->name) == 0)
            return NULL;
    }
    each_option(spec, &parser->specs) {
        if (is_long ? strlen(spec->name) == size && starts_with(word + 2, spec->name)
                    : spec->letter == word[1] && (spec->argument || !*value))
            return spec;
    }
    return NULL;
}

/* A wrapper script's default may be overridden in this way, so it is no error. */
static void warn_of_override(const struct invocation *invocation, const struct option_spec *spec,
                             const char *value)
{
    const char *earlier = option_value(invocation, spec->name);
    if (spec->repeats || !earlier || strcmp(earlier, value) == 0)
        return;
    print_warningf(NULL, "--%s is given more than once, and the last one counts", spec->name);
}

static bool take_option(struct parser *parser, struct error *error)
{
    const char *word = *parser->next++, *value;
    const struct option_spec *spec = find_spec(parser, word, &value);
    if (!spec)
        return unknown_option(parser, word, error);
    if (!spec->argument && value)
        return fail(error, "--%s takes no value", spec->name);
    if (spec->argument && !value) {
        if (!*parser->next)
            return fail(error, "%s needs a value: %s", word, spec->argument);
        value = *parser->next++;
    }
    value = value ?: "";
    if (spec->choices && !has_word(spec->choices, value)) {
        error_set(error, "--%s cannot be '%s' in %s", spec->name, value,
                  parser->invocation->command->name);
        hint_choices(error, value, spec->choices, word_index(spec->choices, ""));
        return false;
    }
    warn_of_override(parser->invocation, spec, value);
    array_push(&parser->invocation->options, (struct pair){spec->name, value});
    return true;
}

static bool take_words(struct parser *parser, struct error *error)
{
    struct invocation *invocation = parser->invocation;
    for (bool options_ended = false; *parser->next && !option_value(invocation, "help");) {
        char *word = *parser->next;
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            invocation->operands[invocation->operand_count++] = *parser->next++;
            options_ended = options_ended || invocation->command->wraps_program;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            parser->next++;
        } else if (!take_option(parser, error)) {
            return false;
        }
    }
    return true;
}

static const char *first_given(const struct invocation *invocation, const char *const *names)
{
    while (names && *names && !option_value(invocation, *names))
        names++;
    return names ? *names : NULL;
}

static bool check_combinations(const struct parser *parser, struct error *error)
{
    each_option(spec, &parser->specs) {
        if (!option_value(parser->invocation, spec->name))
            continue;
        const char *excluded = first_given(parser->invocation, spec->excludes);
        if (excluded)
            return fail(error, "--%s cannot go with --%s", spec->name, excluded);
        if (!spec->needs || first_given(parser->invocation, spec->needs))
            continue;
        if (!spec->needs[1])
            return fail(error, "--%s goes with --%s only", spec->name, spec->needs[0]);
        error_set(error, "--%s needs --%s", spec->name, spec->needs[0]);
        for (const char *const *name = spec->needs + 1; *name; name++) {
            size_t size = strlen(error->message);
            snprintf(error->message + size, sizeof error->message - size, "%s --%s",
                     name[1] ? "," : " or", *name);
        }
        return false;
    }
    return true;
}

bool invocation_parse(struct invocation *invocation, const struct command *command, char **words,
                      struct error *error)
{
    size_t count = 0;
    while (words[count])
        count++;
    *invocation =
        (struct invocation){.command = command, .operands = xcalloc(count + 1, sizeof(char *))};

    struct parser parser = {invocation, command_options(command), words};
    return take_words(&parser, error) &&
           (option_value(invocation, "help") || check_combinations(&parser, error));
}

void invocation_free(struct invocation *invocation)
{
    free(invocation->operands);
    array_free(&invocation->options);
}

const char *option_value(const struct invocation *invocation, const char *name)
{
    const char *value = NULL;
    array_each(option, &invocation->options) {
        if (strcmp(option->key, name) == 0)
            value = option->value;
    }
    return value;
}

size_t option_choice(const struct invocation *invocation, const char *name)
{
    const char *value = option_value(invocation, name);
    return value ? word_index(command_option(invocation->command, name)->choices, value) : 0;
}

bool option_size(const struct invocation *invocation, const char *name, double *bytes,
                 struct error *error)
{
    const char *value = option_value(invocation, name);
    return !value || parse_size(value, bytes) ||
           fail_with_hint(error, "Sizes look like 4096, 512K or 1.5GiB.",
                          "--%s: '%s' is not a size", name, value);
}

bool option_duration(const struct invocation *invocation, const char *name, double *seconds,
                     struct error *error)
{
    const char *value = option_value(invocation, name);
    return !value || parse_duration(value, seconds) ||
           fail_with_hint(error, "Durations look like 250ms, 90s or 1h30m.",
                          "--%s: '%s' is not a duration", name, value);
}

bool option_count(const struct invocation *invocation, const char *name, size_t *count,
                  struct error *error)
{
    const char *value = option_value(invocation, name);
    if (!value)
        return true;
    errno = 0;
    *count = strtoul(value, NULL, 10);
    if (!*value || value[strspn(value, "0123456789")] || errno != 0)
        return fail(error, "--%s: '%s' is not a whole number", name, value);
    return true;
}

int usage_error(const struct invocation *invocation, struct error *error, const char *format, ...)
{
    const struct command *command = invocation->command;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error_hint(error, "Usage: heapprof %s %.*s\nSee heapprof %s --help.", command->name,
               (int)strcspn(command->usage, "\n"), command->usage, command->name);
    return STATUS_BAD_INPUT;
}
