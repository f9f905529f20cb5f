/* Pushing beside a program that `run` started. The work is done by a process of its own, so a slow
 * or dead server holds up neither the program nor the passing on of its signals. */
#ifndef COMMANDS_PUSH_BESIDE_H
#define COMMANDS_PUSH_BESIDE_H

#include "report/commands/push/options.h"

struct push_beside;

/* Call this before starting the program, and before copying the environment for it: it takes the
 * servers' secrets out of there, and adds to HEAPPROF_TAGS. Sets *beside to NULL if no server was
 * named, which the other two functions accept. */
bool push_beside_prepare(const struct invocation *invocation, struct push_beside **beside,
                         struct error *error);

/* Starts to follow the recordings of the program and its descendants. A failure only warns. */
void push_beside_start(struct push_beside *beside, const char *folder);

/* Allows a few seconds for sending what is left, and frees `beside`, whether started or not. */
void push_beside_finish(struct push_beside *beside);

#endif
