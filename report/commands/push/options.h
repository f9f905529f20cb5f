/* The options that name a server, which `push` and `run` share. */
#ifndef COMMANDS_PUSH_OPTIONS_H
#define COMMANDS_PUSH_OPTIONS_H

#include "report/commands/command.h"
#include "report/output/push/sink.h"

/* Leaves settings->kind NULL if no server was named. Takes the secrets out of the environment in
 * any case. Free the settings also after a failure. */
bool push_settings_parse(const struct invocation *invocation, struct push_settings *settings,
                         struct error *error);
void push_settings_free(struct push_settings *settings);

#endif
