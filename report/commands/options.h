/* Parses a command line and explains it. */
#ifndef COMMANDS_OPTIONS_H
#define COMMANDS_OPTIONS_H

#include "report/commands/command.h"

#include <stdio.h>

/* What every command that reads inputs takes besides its own options. */
extern const struct option_spec selector_options[];

/* `words` follow the command's name, and end with NULL. Stops at --help, which then is among the
 * options. Free the invocation also after a failure. */
bool invocation_parse(struct invocation *invocation, const struct command *command, char **words,
                      struct error *error);
void invocation_free(struct invocation *invocation);

/* Fills in the selection and the symbol options from the parsed options. */
bool selectors_parse(struct invocation *invocation, struct error *error);
void selectors_free(struct invocation *invocation);

void print_overview(FILE *out, const struct command *const *commands, size_t count);
void print_help(FILE *out, const struct command *command);

#endif
