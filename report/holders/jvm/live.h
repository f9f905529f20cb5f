/* Has a running JVM dump its heap, into a file that has no name for longer than a moment. */
#ifndef HOLDERS_JVM_LIVE_H
#define HOLDERS_JVM_LIVE_H

#include "report/holders/jvm/attach.h"

struct live_dump {
    const char *folder; /* as the JVM sees it; NULL to choose one */
    bool wants_samples; /* the library is there */
    int file;           /* the result */
    double pause;       /* seconds */
};

/* Says first what it will cost. */
bool dump_live_heap(const struct attachment *jvm, struct live_dump *dump, struct error *error);

#endif
