/* Looks at a program before it runs, for what would keep the library from seeing its heap. */
#ifndef COMMANDS_RUN_PROGRAM_H
#define COMMANDS_RUN_PROGRAM_H

#include "report/symbols/elf_file.h"

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NOT_LOADED, /* the library will not get into the process */
    OBSTACLE_OWN_MALLOC, /* it will, but some or all allocations pass it by */
};

/* Prints a warning if there is an obstacle. For a script, it looks at the interpreter. For an
 * allocator that is linked in, it sets PLAN_VARIABLE instead, if it can. */
enum obstacle warn_of_obstacle(const char *program);

/* Otherwise, sets that for the first program with such an allocator that these words name, as those
 * of env, taskset or sh -c do. */
void plan_for_wrapped_program(char *const *argv);

/* The file that execvp() would run, or NULL. The caller frees it. */
char *find_in_path(const char *name);

bool is_for_this_machine(const struct elf_file *file);

#endif
