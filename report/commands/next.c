#include "report/commands/next.h"

#include "report/base/file.h"
#include "report/base/memstream.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/commands/run/program.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_SPELLED_OUT = 3 };

char *own_command(void)
{
    char *found = find_in_path("heapprof");
    struct stat theirs, ours;
    bool leads_here = found && stat(found, &theirs) == 0 && stat("/proc/self/exe", &ours) == 0 &&
                      is_same_file(&theirs, &ours);
    free(found);
    return shell_quoted(leads_here ? "heapprof" : program_invocation_name);
}

static void print_next_step(const char *inputs, const struct next_step *step)
{
    char *heapprof = own_command();
    char *line = xasprintf("  %s %s %s", heapprof, step->command, inputs);
    print_text(stderr, line);
    if (step->options)
        fprintf(stderr, " %s", step->options);
    if (step->purpose)
        fprintf(stderr, "   %s# %s%s", style(stderr, STYLE_DIM), step->purpose,
                style(stderr, STYLE_PLAIN));
    fputc('\n', stderr);
    free(line);
    free(heapprof);
}

void print_next_steps(const char *inputs, const struct next_step *steps, size_t count)
{
    fflush(stdout);
    fputs("Next:\n", stderr);
    for (const struct next_step *step = steps; step < steps + count; step++) {
        if (step->command)
            print_next_step(inputs, step);
    }
}

/* Whether an option chooses what to look at, and `next`, a command's words, can do so too. */
static bool passes_on(const struct pair *option, const char *next)
{
    char *name = xasprintf("%.*s", (int)strcspn(next, " "), next);
    const struct option_spec *spec = command_option(commands[command_index(name)], option->key);
    free(name);
    return spec && (!spec->choices || has_word(spec->choices, option->value)) &&
           (find_option(selector_options, option->key) || spec->suggestions == moments);
}

static void put_word(FILE *out, const char *word)
{
    char *quoted = shell_quoted(word);
    fprintf(out, "%s%s", ftell(out) > 0 ? " " : "", quoted);
    free(quoted);
}

/* The words that make another command look at the same data. The caller frees them. */
static char *same_inputs(const struct invocation *invocation, const char *next)
{
    char *words;
    size_t size;
    FILE *out = xopen_memstream(&words, &size);
    if (invocation->operand_count > MOST_SPELLED_OUT) {
        fputs("INPUT...", out);
    } else {
        for (size_t i = 0; i < invocation->operand_count; i++)
            put_word(out, invocation->operands[i]);
    }
    array_each(option, &invocation->options) {
        if (!passes_on(option, next))
            continue;
        fprintf(out, " --%s", option->key);
        if (command_option(invocation->command, option->key)->argument)
            put_word(out, option->value);
    }
    fclose(out);
    return words;
}

void offer_next_steps(const struct invocation *invocation, const struct next_step *steps,
                      size_t count)
{
    if (!isatty(STDOUT_FILENO) || option_value(invocation, "json"))
        return;
    fflush(stdout);
    fputs("\nNext:\n", stderr);
    for (const struct next_step *step = steps; step < steps + count; step++) {
        if (!step->command)
            continue;
        char *inputs = same_inputs(invocation, step->command);
        print_next_step(inputs, step);
        free(inputs);
    }
}
