/* What `run` says on stderr once the program has ended. */
#ifndef COMMANDS_RUN_SUMMARY_H
#define COMMANDS_RUN_SUMMARY_H

#include "report/commands/run/program.h"
#include "report/commands/run/recordings.h"

/* The top sites and the next commands. It does not repeat an obstacle that was warned of. */
void print_summary(const struct run *run, const struct run_recordings *recordings,
                   const char *program, enum obstacle warned_of);

/* One line for a whole parallel job, whose other ranks may still be running. */
void print_job_summary(const struct run *run);

#endif
