/* The file, line and column of a position in a script. V8's own table of lines is made only on
 * demand, on its heap, so we count them in the source. */
#ifndef PRELOAD_V8_SCRIPTS_H
#define PRELOAD_V8_SCRIPTS_H

#include "preload/base/table.h"
#include "preload/runtime/v8/objects.h"

/* Both from 1, or 0 if the source cannot be read. */
struct place {
    uint32_t line, column;
};

/* `milestones` keeps counts along large scripts. It starts empty, and outlives collections. */
struct place script_place(struct reader *reader, struct table *milestones, tagged script,
                          uint32_t position);
void milestones_clear(struct table *milestones);

/* A path, a name such as "node:fs", or "(eval)". */
void script_file(struct reader *reader, tagged script, char *buffer, size_t size);

#endif
