#include "report/base/terminal.h"
#include "report/base/text.h"
#include "report/commands/options.h"

#include <sys/param.h>

enum { HELP_COLUMN = 26, PIPED_WIDTH = 80, WIDEST = 100 };

static size_t help_width(FILE *out)
{
    return MIN(terminal_width(out, PIPED_WIDTH), WIDEST);
}

static void print_heading(FILE *out, const char *heading)
{
    fprintf(out, "\n%s%s:%s\n", style(out, STYLE_BOLD), heading, style(out, STYLE_PLAIN));
}

static void print_options(FILE *out, const struct option_spec *specs, size_t count)
{
    for (const struct option_spec *spec = specs; spec < specs + count; spec++) {
        int column = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
        column += fprintf(out, "--%s", spec->name);
        if (spec->argument)
            column += fprintf(out, " %s", spec->argument);
        if (column + 2 > HELP_COLUMN) {
            fputc('\n', out);
            column = 0;
        }
        fprintf(out, "%*s", HELP_COLUMN - column, "");
        char *help = xasprintf("%s%s", spec->help, spec->repeats ? REPEATS_NOTE : "");
        print_wrapped(out, help, HELP_COLUMN, HELP_COLUMN, help_width(out));
        free(help);
    }
}

void print_help(FILE *out, const struct command *command)
{
    const char *lead = "Usage:";
    for (const char *form = command->usage; *form; lead = "") {
        int size = (int)strcspn(form, "\n");
        fprintf(out, "%-6s heapprof %s %.*s\n", lead, command->name, size, form);
        form += size + (form[size] == '\n');
    }
    fputc('\n', out);
    print_wrapped(out, command->description, 0, 0, help_width(out));

    print_heading(out, "Options");
    struct option_specs specs = command_options(command);
    print_options(out, specs.items, specs.own);
    if (command->reads_inputs) {
        print_heading(out, "Selectors");
        print_options(out, specs.items + specs.own, specs.count - specs.own);
    }
    print_heading(out, "Examples");
    for (const char *const *example = command->examples; example && *example; example++)
        fprintf(out, "  %s\n", *example);
}

void print_overview(FILE *out)
{
    fputs("Usage: heapprof COMMAND [OPTION...] [ARGUMENT...]\n\n"
          "A sampling heap profiler: it shows which code holds memory, and what is growing.\n",
          out);
    print_heading(out, "Commands");
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        size_t column = fprintf(out, "  %-10s", commands[i]->name);
        print_wrapped(out, commands[i]->summary, column, column, help_width(out));
    }
    print_heading(out, "Examples");
    fputs("  heapprof run ./app\n"
          "  heapprof top app.1234.heapprof\n"
          "  heapprof leaks app.1234.heapprof\n"
          "  heapprof report app.1234.heapprof -o app.html\n\n"
          "'heapprof COMMAND --help' explains a command, and 'heapprof --version' gives the\n"
          "version. The exit status is 0 when done, 1 when a --fail-above limit was passed,\n"
          "and 2 for bad usage or input.\n",
          out);
}
