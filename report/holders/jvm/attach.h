/* HotSpot's attach socket, which jcmd and jmap use too. The JVM opens it when it gets SIGQUIT and
 * finds a file that asks for it. Any other process would die of that signal. */
#ifndef HOLDERS_JVM_ATTACH_H
#define HOLDERS_JVM_ATTACH_H

#include "report/base/error.h"
#include "report/symbols/symbolize.h"

#include <sys/types.h>

struct attachment {
    long pid;
    long own_pid; /* as it sees itself, in its container */
    uid_t user;
    gid_t group;
    int tmp; /* its /tmp, or -1 */
};

/* Detach even after a failure. */
bool attach_to_jvm(struct attachment *jvm, long pid, const struct symbol_options *symbols,
                   struct error *error);
void detach_from_jvm(struct attachment *jvm);

/* Returns the socket that the answer will come from, or -1. */
int send_command(const struct attachment *jvm, const char *command, const char *first,
                 const char *second, struct error *error);

/* Closes the socket. Returns a text to free, or NULL. `patience` is in seconds. */
char *take_answer(const struct attachment *jvm, int socket, double patience, struct error *error);

/* consent.c: whether SIGQUIT will surely do nothing but open the socket. */
bool accepts_attaching(const struct attachment *jvm, const struct symbol_options *symbols,
                       struct error *error);

#endif
