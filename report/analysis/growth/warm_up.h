/* A runtime that starts, compiles code or loads modules rises as a leak does, for a while. */
#ifndef ANALYSIS_WARM_UP_H
#define ANALYSIS_WARM_UP_H

#include "report/analysis/growth/leaks.h"

/* Returns, for each of the view's paths, whether Python or Node.js is loading a module on it. The
 * caller frees it. */
bool *loading_paths(const struct view *view);

/* Whether a site's growth is that of modules being loaded. */
bool loads_modules(const struct leak *leak);

/* Why a site's real and steady growth is no leak after all, or NULL. */
const char *why_harmless(const struct leak *leak);

/* Whether a name is that of a made-up step which stands for a runtime's own work. */
bool is_runtimes_own(const char *name);

#endif
