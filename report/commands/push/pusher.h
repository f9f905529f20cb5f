/* Shows files to a sink, round after round, and tells the user what goes wrong. Files are read one
 * at a time, so memory does not grow with their number and a bad one holds up no other. */
#ifndef COMMANDS_PUSH_PUSHER_H
#define COMMANDS_PUSH_PUSHER_H

#include "report/commands/command.h"
#include "report/input/input.h"
#include "report/output/push/sink.h"

/* Counts of processes. */
struct round {
    size_t sent, unchanged;
    size_t failed; /* now or, for good, in an earlier round */
    size_t open;   /* may need another round: they still run, or failed for a passing reason */
};

struct pusher;

/* The invocation gives the selectors. Both must outlive the pusher. NULL after a failure. */
struct pusher *pusher_new(const struct invocation *invocation, struct push_settings *settings,
                          struct error *error);
void pusher_free(struct pusher *pusher);

struct round pusher_round(struct pusher *pusher, const struct input_files *files);

/* Runs rounds until SIGINT, SIGTERM or SIGHUP, and then a last one of a few seconds at most.
 * `list` names each round's files, and returns false if it will never name others: then the rounds
 * also end once no process is open. */
struct round pusher_follow(struct pusher *pusher,
                           bool (*list)(void *context, struct input_files *files), void *context);

#endif
