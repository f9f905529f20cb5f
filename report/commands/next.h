/* Each command ends by naming, on stderr, the next ones to type. */
#ifndef COMMANDS_NEXT_H
#define COMMANDS_NEXT_H

#include "report/commands/command.h"

/* Shown as "heapprof COMMAND INPUTS OPTIONS   # PURPOSE". A step without a command is left out. */
struct next_step {
    const char *command;
    const char *options, *purpose; /* either may be NULL */
};

/* `inputs` is already quoted for a shell. */
void print_next_steps(const char *inputs, const struct next_step *steps, size_t count);

/* The same with the invocation's own inputs and selectors, if the results went to a terminal. */
void offer_next_steps(const struct invocation *invocation, const struct next_step *steps,
                      size_t count);

/* How to start this command again, quoted: "heapprof", unless PATH does not lead here. The caller
 * frees it. */
char *own_command(void);

#endif
