/* Tells the user which of a job's processes were profiled, and which were not. */
#ifndef COMMANDS_SPARK_OUTCOME_H
#define COMMANDS_SPARK_OUTCOME_H

#include "report/commands/run_id.h"
#include "report/commands/spark/submission.h"

/* `library` is its path on the nodes. */
void print_outcome(const struct submission *submission, const struct run_id *id, const char *folder,
                   const char *library, bool job_failed);

#endif
