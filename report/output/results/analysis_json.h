/* The JSON of `leaks`, `diff` and `explain`. The caller releases each result. */
#ifndef OUTPUT_ANALYSIS_JSON_H
#define OUTPUT_ANALYSIS_JSON_H

#include "report/analysis/findings/findings.h"
#include "report/output/json.h"

/* Its names, root first. */
json_t *path_json(const struct view *view, uint32_t path);

json_t *leaks_json(const struct view *view, const struct leaks *leaks);
json_t *diff_json(const struct diff *diff, size_t limit);
json_t *findings_json(const struct findings *findings);

#endif
