/* What the page says of each process: who it is, how large it grew, and its machine's signals. */
#ifndef WEB_PROCESSES_H
#define WEB_PROCESSES_H

#include "report/web/outline.h"

#include <jansson.h>

/* Only the processes that have a slot come with facts and signals. */
json_t *processes_json(const struct view *view, const struct outline *outline);

json_t *signal_kinds_json(void);

#endif
