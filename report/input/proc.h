/* What /proc says of a process or a thread, and why it may not be traced. */
#ifndef INPUT_PROC_H
#define INPUT_PROC_H

#include "report/base/array.h"
#include "report/base/file.h"

#include <limits.h>
#include <sys/types.h>

/* Returned by value, for `open(proc_path(id, "mem").text, ...)`. */
struct proc_path {
    char text[96];
};

struct proc_path proc_path(long id, const char *name);

/* The bytes are NULL if it cannot be read. */
struct contents proc_read(long id, const char *name);

/* The path of its executable, even if that was deleted. Returns false, with "", if it has none. */
bool proc_program(long id, char path[static PATH_MAX]);

/* The same by the link that it was started through, if any: redis-server, and not what that is. */
bool proc_program_as_run(long id, char path[static PATH_MAX]);

/* The first number after a key of its status, such as "Uid"; or 0. */
long proc_status_number(long id, const char *key);

/* A field of its stat, numbered as in proc(5), from the fourth; or 0. */
long proc_stat_number(long id, int field);

/* 'R', 'S', 'D', 'T', 'Z' and so on, or 0 if there is no such thread. */
char proc_state(long id);

static inline bool proc_has_ended(long id)
{
    char state = proc_state(id);
    return !state || state == 'Z' || state == 'X';
}

typedef ARRAY(pid_t) id_list;

/* The first thread comes first. The caller frees the list. */
id_list proc_threads(long pid);

/* Opens an absolute path as the process would. A link in a container never leads out of it. */
int proc_open_in_root(long id, const char *path, int flags);

/* For an errno from ptrace, or from opening its memory. `deed` is such as "read its memory". Names
 * the setting or the capability at fault, and returns false. */
bool explain_refusal(long id, const char *name, int cause, const char *deed, struct error *error);

#endif
