/* What the page says of each process: who it is, how large it grew, and its machine's signals. */
#ifndef WEB_PROCESSES_H
#define WEB_PROCESSES_H

#include "report/web/outline.h"

#include <jansson.h>

/* What names each of the profile's processes in a link: its host, pid and start, or else its file.
 * The result is a list. */
json_t *process_ids(const struct profile *profile);

json_t *processes_json(const struct view *view, const struct outline *outline, json_t *ids);

/* The profile as if it had been read from one process's file alone. It borrows all but `warnings`,
 * which the caller frees with array_free(). */
struct profile profile_of_process(const struct profile *profile, uint32_t process);

json_t *signal_kinds_json(void);

#endif
