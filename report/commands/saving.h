/* What the commands that write a file share. */
#ifndef COMMANDS_SAVING_H
#define COMMANDS_SAVING_H

#include "report/commands/command.h"
#include "report/holders/graph/holders.h"
#include "report/output/file.h"

/* Returns false if the end of the name tells none of the kinds in `allowed`, a bit for each. */
bool kind_by_name(const char *path, unsigned allowed, enum output_kind *kind);

enum { GRAPH_KINDS = 1 << OUTPUT_HTML | 1 << OUTPUT_SVG };

/* output_finish(). If that wrote a file, someone at a terminal is told so, and what opens it. */
bool finish_and_tell(struct output *output, enum output_kind kind, struct error *error);

/* These write what the selectors choose. `kind` is one of GRAPH_KINDS. `holders` are those that the
 * profile was made from, or NULL. */
bool save_report(const struct invocation *invocation, const struct profile *profile,
                 const struct holders *holders, const char *path, enum output_kind kind,
                 struct error *error);
bool save_snapshot(const struct invocation *invocation, const struct profile *profile,
                   const char *path, struct error *error);

#endif
