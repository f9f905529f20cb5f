/* Turns a file's stacks and figures into one process of a profile.
 *
 * A small file can name a long stack or a long text many times over, so the limits here are on
 * what a file comes to, not on its size. After the first failure the builder does nothing more, so
 * a reader need only test `failed` to leave its loops early. */
#ifndef INPUT_FORMATS_BUILDER_H
#define INPUT_FORMATS_BUILDER_H

#include "report/base/file.h"
#include "report/profile/profile.h"

enum budget {
    BUDGET_STACKS,
    BUDGET_PLACES,
    BUDGET_FRAMES,
    BUDGET_TEXT,
    BUDGET_NAMES,
    BUDGET_COUNT
};

struct figures {
    struct amount allocated, live;
};

struct builder_row {
    uint32_t stack;
    struct figures figures;
};

struct builder {
    struct profile *profile;
    struct process *process; /* a reader sets `has`, and what else it knows */
    struct error *error;
    bool failed;

    ARRAY(uint32_t) stack; /* locations, for the next builder_add_stack */

    ARRAY(struct builder_row) rows;
    ARRAY(size_t) name_sizes; /* of each location */
    uint64_t spent[BUDGET_COUNT];
    size_t skipped_count, first_skipped_line;
};

void builder_start(struct builder *builder, struct profile *profile, const char *path,
                   const char *format, struct error *error);

/* After a failure, takes the process out again and returns false. */
bool builder_finish(struct builder *builder);

/* Puts the file's name before the message, and returns false. */
bool builder_fail(struct builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void builder_set_program(struct builder *builder, const char *path);

/* These return an index, which is NONE after a failure. */
uint32_t builder_module(struct builder *builder, struct module module);
uint32_t builder_function(struct builder *builder, struct function function);
uint32_t builder_address(struct builder *builder, uint32_t module, uint64_t address);
uint32_t builder_location(struct builder *builder, const struct frame *frames, size_t count);

/* A location of one frame, which is at this line of the function's file. */
uint32_t builder_named(struct builder *builder, struct function function, uint32_t line);

/* Counts text that a reader is about to copy or scan. */
bool builder_spend_text(struct builder *builder, size_t size);

/* Adds a location to the stack being built. */
void builder_push(struct builder *builder, uint32_t location);

enum stack_order { LEAF_FIRST, ROOT_FIRST };

/* Records the stack being built, and leaves it as it is. `traits` gives its heap, thread, labels
 * and type. */
void builder_add_stack(struct builder *builder, enum stack_order order, struct stack traits,
                       struct figures figures);

/* For a format with one value a stack, which then answers for every metric. */
void builder_add_value(struct builder *builder, enum stack_order order, struct stack traits,
                       double value);

/* Gives figures that were already scaled up the variance of sampling at this interval. */
struct amount sampled_amount(double bytes, double objects, double interval);

/* A line or column, or 0 for a number that cannot be one. */
static inline uint32_t as_position(double number)
{
    return number > 0 && number < UINT32_MAX ? (uint32_t)number : 0;
}

/* The text of a file, a line at a time. */
struct lines {
    char *rest;
    size_t number; /* of the last line taken */
};

/* Returns the next line that is not blank, trimmed, or NULL. */
char *next_line(struct lines *lines);

/* Notes a line that meant nothing, for one warning at the end. */
void builder_skip_line(struct builder *builder, const struct lines *lines);

#endif
