/* With a heap that was not seen, it cannot be said that nothing stands out. */
#include "report/analysis/findings/inquiry.h"

void add_unseen_finding(struct findings *findings, const struct unseen *unseen)
{
    if (!unseen)
        return;
    struct finding *finding = finding_add(findings, "unseen-runtime", SEVERITY_NOTE, 0);
    finding->bottleneck =
        xasprintf(UNSEEN_HEAP ", so its objects were not examined.", unseen->runtime);
    finding->cause = xasprintf("%s manages that memory itself. The recording has only what it "
                               "takes from malloc and mmap, with none of your functions.",
                               unseen->runtime);
    finding->fix = xstrdup(unseen->remedy);
}

void find_unseen_runtime(struct inquiry *inquiry)
{
    add_unseen_finding(inquiry->findings, view_unseen(inquiry->view));
}
