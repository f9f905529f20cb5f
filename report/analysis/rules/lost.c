/* Blocks that nothing pointed to when a process exited, under `run --lost`. */
#include "report/analysis/growth/lost.h"
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/findings/leak_words.h"

enum { MOST_LOST = 3 };

static void report(struct inquiry *inquiry, const struct lost_site *site, double total)
{
    const struct view *view = inquiry->view;
    struct suspect *suspect = &inquiry->suspects.items[inquiry->suspect_of[site->path]];
    double bytes = site->amount.bytes;
    struct finding *finding = leak_finding(inquiry, suspect);
    if (!finding) {
        uint32_t owner = path_owner(view, site->path);
        finding = finding_add(inquiry->findings, "lost", SEVERITY_WARNING, bytes);
        finding_set_place(finding, view, site->path, owner);
        finding_add_path(finding, view, site->path, owner, site->path_bytes,
                         site->path_bytes / bytes);
        suspect->findings++;
        finding->bottleneck = xasprintf("%s lost %s.", finding->label, BYTES(bytes));
        finding->cause = xstrdup(LOST_CAUSE);
        finding->fix = xstrdup(LOST_FIX);
    }
    finding_add_evidence(finding,
                         "At the exit, nothing pointed to %s of its blocks, with %s. That is %s of "
                         "all that was lost.",
                         COUNT(site->amount.objects), BYTES(bytes), PERCENT(bytes, total));
}

void find_lost(struct inquiry *inquiry)
{
    struct lost lost;
    lost_find(inquiry->view, NULL, &lost);
    for (size_t i = 0; i < lost.found.count && i < MOST_LOST; i++)
        report(inquiry, &lost.found.items[i], lost.total.bytes);
    if (lost.found.count > MOST_LOST)
        findings_add_remark(inquiry->findings, "`heapprof leaks` lists %zu smaller losses too.",
                            lost.found.count - MOST_LOST);
    if (lost.unchecked > 0)
        array_push(&inquiry->findings->remarks, lost_doubt_text(inquiry->view, &lost));
    else if (lost.was_asked && lost.found.count == 0)
        findings_add_remark(inquiry->findings, "No recorded block was lost.");
    lost_free(&lost);
}
