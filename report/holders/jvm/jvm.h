/* Who keeps the objects of a Java heap, in a running JVM or a heap dump. */
#ifndef HOLDERS_JVM_H
#define HOLDERS_JVM_H

#include "report/holders/names/allocating.h"

/* Gzipped or not. */
bool is_hprof(const char *path);

/* Whether the process has loaded HotSpot. */
bool runs_jvm(long pid);
bool has_jvm(const struct target *target);

/* Free the holders even after a failure. */
bool find_hprof_holders(struct holders *holders, const char *path, struct error *error);

/* `dump_folder` may be NULL. */
bool find_jvm_holders(struct holders *holders, long pid, const char *dump_folder,
                      const struct native_options *options, struct error *error);

#endif
