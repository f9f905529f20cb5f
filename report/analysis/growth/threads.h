/* The threads behind a leak of their stacks. */
#ifndef ANALYSIS_THREADS_H
#define ANALYSIS_THREADS_H

#include "report/analysis/growth/leaks.h"

/* What has become of most of them. */
enum fate { THREADS_RUN, THREADS_AWAIT_JOIN, THREADS_DO_EITHER };

struct leaked_threads {
    double count; /* 0 if the leak is not of threads */
    enum fate fate;
    const struct view *view;
    uint32_t path;
};

struct leaked_threads leaked_threads_of(const struct leak *leak);

#endif
