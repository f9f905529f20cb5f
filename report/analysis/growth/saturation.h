/* A leak that has filled its process's memory can grow no more, which is not levelling off. So a
 * process that ran out is also judged up to the time when it was nearly full. */
#ifndef ANALYSIS_SATURATION_H
#define ANALYSIS_SATURATION_H

#include "report/analysis/growth/prefix.h"

struct saturation {
    const struct view *view;
    const struct run *run;
    const struct bundles *bundles;
    double time; /* of the view; INFINITY if it did not run out */
    struct prefix rise;
};

struct saturation saturation_of(const struct view *view, const struct run *run,
                                const struct bundles *bundles);
void saturation_free(struct saturation *saturation);

/* What a site's growth comes to once the limit is allowed for. */
struct growth allow_for_limit(struct saturation *saturation, struct site site, struct growth growth,
                              const struct criteria *criteria);

#endif
