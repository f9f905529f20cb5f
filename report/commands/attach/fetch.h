/* A process writes its recordings itself. One that cannot write to the user's folder, because it is
 * another user's or in a container, writes to a temporary folder of its own, and they are fetched.
 */
#ifndef COMMANDS_ATTACH_FETCH_H
#define COMMANDS_ATTACH_FETCH_H

#include "report/attach/attach.h"

struct fetch {
    int source; /* that temporary folder, or -1 if there is nothing to fetch */
    char *source_path, *folder;
    char *recording; /* the process's own, as the user will find it */
};

/* While the process lives. */
struct fetch fetch_open(const struct attach_result *attached);

/* Puts a link to the process's recording into the user's folder. */
void fetch_link(const struct fetch *fetch, const struct attach_result *attached);

/* Whether the user's folder has that link. A process cannot choose where we write. */
bool fetch_is_linked(const struct fetch *fetch, const struct attach_result *attached);

/* Once the recordings have ended. Warns of any that it cannot move. */
void fetch_move_all(const struct fetch *fetch);

void fetch_close(struct fetch *fetch);

#endif
