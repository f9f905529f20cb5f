/* Parses a command line and explains it. */
#ifndef COMMANDS_OPTIONS_H
#define COMMANDS_OPTIONS_H

#include "report/commands/command.h"

#include <stdio.h>

/* `words` follow the command's name, and end with NULL. Stops at --help, which then is among the
 * options. Free the invocation also after a failure. */
bool invocation_parse(struct invocation *invocation, const struct command *command, char **words,
                      struct error *error);
void invocation_free(struct invocation *invocation);

void print_overview(FILE *out);
void print_help(FILE *out, const struct command *command);

#endif
