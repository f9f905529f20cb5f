/* Where a process stands in a fleet, as its launcher tells it: MPI, Slurm, Spark, YARN, Kubernetes.
 * Only variables and arguments that are known to name things are read, so no secret is passed on.
 * Allocates nothing, takes no lock, keeps errno and reaches no cancellation point. */
#ifndef PRELOAD_TAGS_H
#define PRELOAD_TAGS_H

/* Calls `add` once for each tag, with a value that is not empty and lasts only for the call.
 * Calls `hand_down` for each variable that this process's children need in order to be tagged;
 * those strings last as long as `argv`, and it may change the environment. Either list may be NULL.
 */
void tags_detect(char *const *argv, char *const *envp,
                 void (*add)(const char *key, const char *value),
                 void (*hand_down)(const char *variable, const char *value));

#endif
