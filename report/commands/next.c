#include "report/commands/next.h"

#include "report/base/memstream.h"
#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/commands/options.h"
#include "report/commands/run/program.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_SPELLED_OUT = 3 };

char *own_command(void)
{
    char *found = find_in_path("heapprof");
    struct stat theirs, ours;
    bool leads_here = found && stat(found, &theirs) == 0 && stat("/proc/self/exe", &ours) == 0 &&
                      theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
    free(found);
    return shell_quoted(leads_here ? "heapprof" : program_invocation_name);
}

void print_next_steps(const char *inputs, const struct next_step *steps, size_t count)
{
    char *heapprof = own_command();
    fflush(stdout);
    fputs("Next:\n", stderr);
    for (const struct next_step *step = steps; step < steps + count; step++) {
        if (!step->command)
            continue;
        char *line = xasprintf("  %s %s %s", heapprof, step->command, inputs);
        print_text(stderr, line);
        free(line);
        if (step->options)
            fprintf(stderr, " %s", step->options);
        if (step->purpose)
            fprintf(stderr, "   %s# %s%s", style(stderr, STYLE_DIM), step->purpose,
                    style(stderr, STYLE_PLAIN));
        fputc('\n', stderr);
    }
    free(heapprof);
}

static bool chooses_data(const char *option)
{
    for (const struct option_spec *spec = selector_options; spec->name; spec++) {
        if (strcmp(option, spec->name) == 0)
            return true;
    }
    return strcmp(option, "from") == 0 || strcmp(option, "to") == 0;
}

static void put_word(FILE *out, const char *word)
{
    char *quoted = shell_quoted(word);
    fprintf(out, "%s%s", ftell(out) > 0 ? " " : "", quoted);
    free(quoted);
}

/* The words that make another command look at the same data. The caller frees them. */
static char *same_inputs(const struct invocation *invocation)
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
        if (!chooses_data(option->key))
            continue;
        fprintf(out, " --%s", option->key);
        if (strcmp(option->key, "all-frames") != 0)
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
    char *inputs = same_inputs(invocation);
    fflush(stdout);
    fputc('\n', stderr);
    print_next_steps(inputs, steps, count);
    free(inputs);
}
