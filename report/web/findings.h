/* Findings and warnings, as the page reads them. */
#ifndef WEB_FINDINGS_H
#define WEB_FINDINGS_H

#include "report/analysis/findings/findings.h"

#include <jansson.h>

/* `ids` are from process_ids(), or NULL where there is no process to choose. */
json_t *page_findings_json(const struct findings *findings, json_t *ids);

json_t *page_warnings_json(const struct profile *profile);

#endif
