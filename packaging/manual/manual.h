/* Writes the manual from the command's option tables. It runs on the build machine, so a cross
 * build has its man pages and completions too. Everything goes to stdout. */
#ifndef MANUAL_H
#define MANUAL_H

#include "report/commands/tables/table.h"

#include <stdio.h>
#include <string.h>

#define each_command(command)                                     \
    for (const struct command *const *at_ = commands, *(command); \
         at_ < commands + COMMAND_COUNT && ((command) = *at_); at_++)

/* `reference` is the text of docs/reference.md, some sections of which are written by hand. */
void write_reference(const char *reference);
void write_man_pages(const char *reference, const char *folder, const char *date);
void write_bash(void);
void write_zsh(void);
void write_fish(void);

/* Prints `size` bytes. `escapes` is pairs of words: a character, and what stands for it. */
void put_escaped(const char *text, size_t size, const char *const *escapes);

/* "-o, --output FILE" */
void put_synopsis(const struct option_spec *spec, const char *const *escapes);
void put_help(const struct option_spec *spec, const char *const *escapes);

/* Returns the start of the next line, or the end of the text. */
static inline const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

static inline bool begins(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
