/* Turns the options that all reading commands share into a selection and symbol options. */
#ifndef COMMANDS_SELECTORS_H
#define COMMANDS_SELECTORS_H

#include "report/commands/command.h"

/* Free them also after a failure. */
bool selectors_parse(struct invocation *invocation, struct error *error);
void selectors_free(struct invocation *invocation);

#endif
