/* Picks the arguments that say which program this is, and leaves out those that may be secrets. */
#ifndef PRELOAD_COMMAND_LINE_H
#define PRELOAD_COMMAND_LINE_H

#include <stdbool.h>
#include <stddef.h>

/* Copies the program and its script, jar or main class, or else the `whole` line, each argument
 * with its terminator. Returns the bytes used. */
size_t command_line_to_keep(char *const *arguments, bool whole, char *buffer, size_t size);

#endif
