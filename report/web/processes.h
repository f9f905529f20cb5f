/* What the page says of each process: who it is, how large it grew, and its machine's signals. */
#ifndef WEB_PROCESSES_H
#define WEB_PROCESSES_H

#include "report/web/outline.h"

#include <jansson.h>

/* What names each of the profile's processes in a link: its host, pid and start, or else its file.
 * The result is a list. */
json_t *process_ids(const struct profile *profile);

json_t *processes_json(const struct view *view, const struct outline *outline, json_t *ids);

/* For each warning, the size of the words at its start that name a process, or 0. The caller frees
 * it. */
size_t *warning_subjects(const struct profile *profile);

/* Gives the excerpt of one process those of the whole profile's warnings that name no other. */
void keep_own_warnings(struct profile *excerpt, const struct profile *whole,
                       const size_t *subjects);

json_t *signal_kinds_json(void);

#endif
