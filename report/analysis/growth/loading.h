/* What Python and Node.js take as they load modules rises like a leak, from a great many places. */
#ifndef ANALYSIS_LOADING_H
#define ANALYSIS_LOADING_H

#include "report/profile/view.h"

/* Returns, for each of the view's paths, whether it is that. The caller frees it. */
bool *loading_paths(const struct view *view);

#endif
