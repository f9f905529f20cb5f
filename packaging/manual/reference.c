/* docs/reference.md, with the sections that come from the tables brought up to date. */
#include "packaging/manual/manual.h"

#include <ctype.h>

enum { WIDTH = 120 };

static const char *const in_cell[] = {"|", "\\|", NULL};

/* The size of the option, variable or quoted code that starts here, or 0. */
static size_t code_size(const char *text)
{
    if (*text == '`')
        return strcspn(text + 1, "`") + 2;
    if (begins(text, "--") && islower(text[2]))
        return strspn(text, "-abcdefghijklmnopqrstuvwxyz");
    if (begins(text + (*text == '$'), "HEAPPROF_"))
        return strspn(text, "$_ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return 0;
}

/* Lines are broken at spaces to fit `width`, unless that is 0. */
static void put_prose(const char *text, size_t width)
{
    for (size_t column = 0; *text;) {
        size_t size = code_size(text), quoted = *text == '`';
        if (size > 0) {
            printf("`%.*s`", (int)(size - 2 * quoted), text + quoted);
            column += size + 2;
            text += size;
        } else if (*text == '\n' ||
                   (*text == ' ' && width && column + strcspn(text + 1, " \n") + 3 > width)) {
            putchar('\n');
            column = 0;
            text++;
        } else {
            put_escaped(text++, 1, WORDS("<", "\\<", "*", "\\*", "|", "\\|"));
            column++;
        }
    }
}

static void put_options(const struct option_spec *specs, size_t count)
{
    puts("| option | meaning |\n| --- | --- |");
    for (const struct option_spec *spec = specs; spec < specs + count; spec++) {
        fputs("| `", stdout);
        put_synopsis(spec, in_cell);
        fputs("` | ", stdout);
        put_prose(spec->help, 0);
        printf("%s |\n", spec->repeats ? REPEATS_NOTE : "");
    }
    putchar('\n');
}

static void put_command(const struct command *command)
{
    printf("## heapprof %s\n\n```text\n", command->name);
    for (const char *form = command->usage; *form; form = next_line(form))
        printf("heapprof %s %.*s\n", command->name, (int)strcspn(form, "\n"), form);
    puts("```\n");
    put_prose(command->description, WIDTH);
    puts("\n");
    struct option_specs specs = command_options(command);
    put_options(specs.items, specs.own);
    if (command->reads_inputs) {
        fputs("It also takes the [selectors](#selectors)", stdout);
        for (const char *const *name = command->without; name && *name; name++)
            printf("%s `--%s`",
                   name == command->without ? ", but for"
                   : name[1]                ? ","
                                            : " and",
                   *name);
        puts(".\n");
    }
    puts("```shell");
    for (const char *const *example = command->examples; *example; example++)
        puts(*example);
    puts(command == commands[COMMAND_COUNT - 1] ? "```" : "```\n");
}

static void put_overview(void)
{
    puts("## Commands\n\n| command | meaning |\n| --- | --- |");
    each_command(command) {
        printf("| [`%s`](#heapprof-%s) | ", command->name, command->name);
        put_prose(command->summary, 0);
        puts(" |");
    }
    puts("\n## Selectors\n\nThe commands that read inputs take these. A command refuses what it "
         "could not honour.\n");
    size_t count = 0;
    while (selector_options[count].name)
        count++;
    put_options(selector_options, count);
}

void write_reference(const char *reference)
{
    bool by_hand = true;
    for (const char *line = reference; *line; line = next_line(line)) {
        if (begins(line, "## Commands\n"))
            put_overview();
        if (begins(line, "## "))
            by_hand = !begins(line, "## Commands\n") && !begins(line, "## Selectors\n") &&
                      !begins(line, "## heapprof ");
        if (by_hand)
            fwrite(line, 1, next_line(line) - line, stdout);
    }
    each_command(command)
        put_command(command);
}
