/* The keys of --tag and --by: a process's tags, "pid", "program" and "state", and a stack's labels,
 * "thread", "heap" and "type". */
#ifndef PROFILE_KEYS_H
#define PROFILE_KEYS_H

#include "report/base/error.h"
#include "report/profile/profile.h"

/* Returns NULL if the process has no such key. The caller frees the value. */
char *process_key_value(const struct process *process, const char *key);

/* Returns false if the stack has no such key. */
bool stack_key_value(const struct stack *stack, const char *key, struct span *value);

bool profile_has_key(const struct profile *profile, const char *key);

/* Fails, and lists what there is, unless something in the profile has the key, and for it the
 * value, if that is not NULL. `option` is for the message. */
bool check_key(const struct profile *profile, const char *option, const char *key,
               const char *value, struct error *error);

static inline bool span_is(struct span span, const char *text)
{
    return strlen(text) == span.size && memcmp(span.start, text, span.size) == 0;
}

#endif
