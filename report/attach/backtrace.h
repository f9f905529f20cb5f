/* A stopped thread's stack, by libunwind-ptrace. */
#ifndef ATTACH_BACKTRACE_H
#define ATTACH_BACKTRACE_H

#include "report/attach/host.h"

enum { BACKTRACE_LIMIT = 128 };

struct backtrace {
    struct {
        uint64_t address;      /* inside the instruction that runs, or the call */
        bool was_interrupted;  /* by the stop, or by a signal */
    } frames[BACKTRACE_LIMIT]; /* the innermost first */
    size_t depth;
    bool is_whole;
};

bool take_backtrace(const struct host *host, pid_t thread, struct backtrace *trace);

#endif
