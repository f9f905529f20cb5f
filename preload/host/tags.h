/* Where a process stands in a fleet, as its launcher tells it: MPI, Slurm, Spark, YARN, Kubernetes.
 * Only variables and arguments that are known to name things are read, so no secret is passed on.
 */
#ifndef PRELOAD_TAGS_H
#define PRELOAD_TAGS_H

/* The value is not empty, and lasts only for the call. */
typedef void pair_callback(const char *key, const char *value);

/* Calls `add` for each tag, and `pass_on` for each variable that this process's children need in
 * order to be tagged. */
void tags_detect(char *const *argv, pair_callback *add, pair_callback *pass_on);

#endif
