#include "report/commands/tables/table.h"

#include <assert.h>
#include <string.h>

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,

EACH_COMMAND(DECLARE)
const struct command *const commands[] = {EACH_COMMAND(ADDRESS)};

size_t command_index(const char *name)
{
    size_t index = 0;
    while (index < COMMAND_COUNT && strcmp(commands[index]->name, name) != 0)
        index++;
    return index;
}

size_t word_index(const char *const *words, const char *word)
{
    size_t index = 0;
    while (words[index] && strcmp(words[index], word) != 0)
        index++;
    return index;
}

bool has_word(const char *const *words, const char *word)
{
    return words && words[word_index(words, word)];
}

const struct option_spec *find_option(const struct option_spec *table, const char *name)
{
    for (; table && table->name; table++) {
        if (strcmp(table->name, name) == 0)
            return table;
    }
    return NULL;
}

const struct option_spec *command_option(const struct command *command, const char *name)
{
    const struct option_spec *spec = find_option(command->options, name);
    if (!spec && command->names_server)
        spec = find_option(server_options, name);
    if (!spec && command->reads_inputs && !has_word(command->without, name))
        spec = find_option(selector_options, name);
    return spec;
}

static void add_table(struct option_specs *specs, const struct command *command,
                      const struct option_spec *table)
{
    for (; table && table->name; table++) {
        assert(specs->count + 1 < sizeof specs->items / sizeof *specs->items);
        if (command_option(command, table->name) == table)
            specs->items[specs->count++] = *table;
    }
}

struct option_specs command_options(const struct command *command)
{
    struct option_specs specs = {0};
    add_table(&specs, command, command->options);
    add_table(&specs, command, server_options);
    specs.items[specs.count++] = (struct option_spec){"help", 'h', .help = "show this help"};
    specs.own = specs.count;
    add_table(&specs, command, selector_options);
    return specs;
}
