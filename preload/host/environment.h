/* The host's arguments and variables. libc's own functions will not do: they are not ready before
 * its constructor, and programs such as bash replace them. */
#ifndef PRELOAD_ENVIRONMENT_H
#define PRELOAD_ENVIRONMENT_H

/* As the kernel passed them. Read them early: servers overwrite them with a title. */
char *const *host_arguments(void);

char *const *host_variables(void);

/* From now on those two return these. A running program may be changing its own. */
void environment_stand_in(char *const *arguments, char *const *variables);

/* Returns NULL if the variable is missing or empty. */
const char *host_variable(const char *name);

/* Sets a variable for the host's descendants, once environment_publish has been called. */
void hand_down(const char *name, const char *value);

/* From the constructor, when libc has set `environ` up and the program has not yet read it. */
void environment_publish(void);

/* Later: gives a variable that is still there this NAME=VALUE, which must last. */
void environment_update(char *entry);

#endif
