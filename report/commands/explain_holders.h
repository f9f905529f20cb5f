/* `explain --holders`: reads each leaking process's heap, and names the holders in its findings. */
#ifndef COMMANDS_EXPLAIN_HOLDERS_H
#define COMMANDS_EXPLAIN_HOLDERS_H

#include "report/analysis/findings/findings.h"
#include "report/commands/command.h"

/* The findings stand without their holders, so a failure is only a remark among them. */
void add_holders_to_findings(const struct invocation *invocation, const struct leaks *leaks,
                             struct findings *findings);

#endif
