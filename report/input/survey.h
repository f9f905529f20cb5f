/* Probes a running process's extents (format/extents.h) from outside. It does not stop it. */
#ifndef INPUT_SURVEY_H
#define INPUT_SURVEY_H

#include "format/vitals.h"
#include "report/base/array.h"
#include "report/input/identity.h"

struct stack_survey {
    uint32_t stack; /* its number in the recording */
    uint64_t bytes, resident;
    uint64_t recorded_bytes, recorded_resident; /* what the process last found of them */
};

struct stack_surveys {
    struct stack_survey *items;
    size_t count, capacity;
};

/* Adds the stacks whose pages have changed most since the process looked, and sets the vitals that
 * follow. Does nothing without the right to read the process's memory. */
void survey_from_outside(long pid, const struct identity *identity, struct vitals *vitals,
                         struct stack_surveys *changed);

#endif
