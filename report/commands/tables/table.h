/* Each command's options and help, as data. The parser, --help, the reference, the man pages and
 * the completions all work from these. packaging/manual/ compiles this folder for the build
 * machine, so it calls nothing but libc. */
#ifndef COMMANDS_TABLES_TABLE_H
#define COMMANDS_TABLES_TABLE_H

#include <stdbool.h>
#include <stddef.h>

/* Each has a NAME_command in this folder, and a NAME_main outside it. */
/* clang-format off */
#define EACH_COMMAND(X) \
    X(run) X(attach) X(detach) \
    X(top) X(report) X(export) X(info) X(snapshot) X(diff) X(leaks) X(explain) \
    X(holders) X(live) X(push) X(serve) X(spark) X(prune)
/* clang-format on */

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define REPEATS_NOTE "; repeats"
#define GATE_NAME "libheapprof-gate.so"
#define PUSH_PASSWORD_VARIABLE "HEAPPROF_PUSH_PASSWORD"
#define PUSH_TOKEN_VARIABLE "HEAPPROF_PUSH_TOKEN"

/* Each list is WORDS(), or NULL. The order of the fields is that of the tables.
 * NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding) */
struct option_spec {
    const char *name;     /* "fail-above"; NULL ends a table */
    char letter;          /* or 0 */
    const char *argument; /* "SIZE", or NULL for a switch. FILE, PATH and DIR complete as paths. */
    const char *help;
    bool repeats;                   /* every value counts, not only the last */
    const char *const *choices;     /* any other value is refused */
    const char *const *suggestions; /* some of the values, for completion */
    const char *const *needs;       /* it is refused without one of these options */
    const char *const *excludes;    /* and with any of these */
};

struct command {
    const char *name;
    const char *summary;               /* one line */
    const char *usage;                 /* what follows "heapprof NAME"; a line for each form */
    const char *description;           /* for --help */
    const char *const *examples;       /* whole command lines; ends with NULL */
    const struct option_spec *options; /* one with a selector's name takes its place */
    bool reads_inputs;                 /* it also takes the selectors, */
    const char *const *without;        /* but for these, which it could not honour */
    bool names_server;                 /* it also takes server_options */
    bool wraps_program;                /* options stop at the first operand */
};

#define COMMAND_NUMBER(name) COMMAND_##name,
enum { EACH_COMMAND(COMMAND_NUMBER) COMMAND_COUNT };

extern const struct command *const commands[COMMAND_COUNT];
extern const struct option_spec selector_options[], server_options[];
extern const char *const moments[]; /* suggestions for a WHEN */

/* All that a command takes: first its own, and then its selectors. */
struct option_specs {
    struct option_spec items[64];
    size_t count, own;
};

struct option_specs command_options(const struct command *command);

#define each_option(spec, specs) \
    for (const struct option_spec *(spec) = (specs)->items; (spec)->name; (spec)++)

/* These return NULL if there is no such option. */
const struct option_spec *find_option(const struct option_spec *table, const char *name);
const struct option_spec *command_option(const struct command *command, const char *name);

/* These return the length of the list if the word is not in it. */
size_t command_index(const char *name);
size_t word_index(const char *const *words, const char *word);

bool has_word(const char *const *words, const char *word);

#endif
