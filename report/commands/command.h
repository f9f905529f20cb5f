/* What a subcommand is given, once main.c has parsed its command line by its table. */
#ifndef COMMANDS_COMMAND_H
#define COMMANDS_COMMAND_H

#include "report/commands/tables/table.h"
#include "report/profile/view.h"
#include "report/symbols/symbolize.h"

enum status { STATUS_DONE = 0, STATUS_LIMIT_PASSED = 1, STATUS_BAD_INPUT = 2 };

/* A parsed command line. */
struct invocation {
    const struct command *command;
    char **operands; /* ends with NULL */
    size_t operand_count;
    ARRAY(struct pair) options; /* by long name, in order; a switch's value is "" */
    struct selection selection; /* these two for a command that reads inputs */
    struct symbol_options symbols;
};

/* Each returns the exit status. main prints the error, if one was set. */
#define DECLARE_MAIN(name) int name##_main(const struct invocation *, struct error *);
EACH_COMMAND(DECLARE_MAIN)

/* The last value given for an option, or NULL. */
const char *option_value(const struct invocation *invocation, const char *name);

/* The place of an option's value among its `choices`: 0 if it was not given. */
size_t option_choice(const struct invocation *invocation, const char *name);

/* Parse an option's value, and leave the result alone if the option was not given. */
bool option_size(const struct invocation *invocation, const char *name, double *bytes,
                 struct error *error);
bool option_duration(const struct invocation *invocation, const char *name, double *seconds,
                     struct error *error);
bool option_count(const struct invocation *invocation, const char *name, size_t *count,
                  struct error *error);

/* Sets an error whose hint is the command's usage, and returns STATUS_BAD_INPUT. */
int usage_error(const struct invocation *invocation, struct error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reads and symbolizes files, folders and pids into an empty profile, and prints its warnings.
 * The caller frees the profile, also after a failure. */
bool load_profile(const struct invocation *invocation, char *const *inputs, size_t count,
                  struct profile *profile, struct error *error);

/* Opens the view that the selectors ask for, and if it is empty, warns of why. */
bool open_selected_view(const struct invocation *invocation, const struct profile *profile,
                        struct view *view, struct error *error);

/* The same, for what needs only the view's estimates, and so can take --by size or lifetime. */
bool open_ranked_view(const struct invocation *invocation, const struct profile *profile,
                      struct view *view, struct error *error);

/* The selected view, for judging a whole run: --metric peak would end it at the peak, where every
 * heap has just been growing. */
bool open_history(const struct invocation *invocation, const struct profile *profile,
                  struct view *view, struct error *error);

/* Like open_selected_view(), but it leaves the warnings in `notes`. */
bool open_noted_view(const struct invocation *invocation, const struct profile *profile,
                     struct view *view, struct profile *notes, struct error *error);

/* The first few, and how many more there are. */
void print_warnings(const struct profile *profile);

#endif
