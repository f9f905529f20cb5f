/* When the blocks that a process still has were allocated, site by site. */
#ifndef WEB_SURVIVORS_H
#define WEB_SURVIVORS_H

#include "report/analysis/findings/findings.h"

#include <jansson.h>

/* For the functions that the findings name, and the largest owners, a list of {"name", "heap",
 * "allocated", "surviving"}. The last two are bytes, in equal stretches up to the view's selected
 * time. It is empty unless the view is of one recording that dates its frees. */
json_t *survivors_json(const struct view *view, const struct findings *findings);

#endif
