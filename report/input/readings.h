/* Readings from outside (format/outside.h): how they are written, kept and put into the model. */
#ifndef INPUT_READINGS_H
#define INPUT_READINGS_H

#include "report/input/survey.h"
#include "report/profile/profile.h"

/* Records, of which the first says whose they are. */
struct readings {
    uint8_t *items;
    size_t count, capacity;
};

void readings_begin(struct readings *readings, uint64_t start_us);
void readings_add(struct readings *readings, const struct vitals *vitals,
                  const struct stack_surveys *stacks);

/* Drops every other reading, but never the last, until they fit. Returns whether it dropped any. */
bool readings_thin(struct readings *readings, size_t limit);

/* The hidden file beside a recording. The caller frees it. */
char *readings_path(const char *recording);

/* Appends them to a recording that has no writer any more. Returns false if it could not. */
bool readings_append_to(int recording, const struct readings *readings);

/* Adds them to a process that is otherwise complete. What only the process can know is carried over
 * from its own readings, and none is added where those leave no gap. Ignores another process's. */
void process_add_readings(struct process *process, const void *records, size_t size);

/* The same, for those in the hidden file beside its recording, if there is one. */
void process_add_readings_beside(struct process *process);

#endif
