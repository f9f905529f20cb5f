/* What the library is told when its recording starts late: the settings, who the process is, and
 * what it had before. */
#ifndef ATTACH_REQUEST_H
#define ATTACH_REQUEST_H

#include "format/hooks.h"
#include "report/attach/host.h"

/* The settings are this command's own HEAPPROF_ variables. `folder` is absolute. */
void fill_request(struct attach_request *request, const struct host *host, const char *folder);

#endif
