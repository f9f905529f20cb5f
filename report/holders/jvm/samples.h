/* The objects whose allocation the library has recorded: see format/java_samples.h. */
#ifndef HOLDERS_JVM_SAMPLES_H
#define HOLDERS_JVM_SAMPLES_H

#include "format/java_samples.h"
#include "report/holders/jvm/groups.h"
#include "report/holders/names/allocating.h"

/* All zeros is an empty one. */
struct java_samples {
    bool were_listed;
    ARRAY(struct java_sample) all;
    ARRAY(struct sampled_node) nodes; /* one for each, until they are named */
};

/* Also takes the library's references out of the dump's roots. */
void samples_take(struct java_samples *samples, struct java_dump *dump);

void samples_place(struct java_samples *samples, struct java_dump *dump,
                   const struct groups *groups);

/* `pid` is 0 if there is no recording to ask. */
void samples_name(struct java_samples *samples, struct holders *holders, long pid,
                  const struct native_options *options);

void samples_free(struct java_samples *samples);

#endif
