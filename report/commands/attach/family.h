/* The children that an attached process forks inherit its hooks, and are detached with it. */
#ifndef COMMANDS_ATTACH_FAMILY_H
#define COMMANDS_ATTACH_FAMILY_H

#include "report/attach/attach.h"
#include "report/base/array.h"

struct family {
    ARRAY(pid_t) members;
};

/* Adds the children of a process, and all their descendants, and drops those that have ended. One
 * that is noted stays, even once it has left as a daemon does. */
void family_update(struct family *family, pid_t pid);

/* After the first process. Returns how many were attached, and warns of any that still is. */
size_t family_detach(struct family *family, const struct attach_result *first);

#endif
