/* Blocks that nothing pointed to when a process exited, under `run --lost`. */
#include "report/analysis/findings/inquiry.h"
#include "report/analysis/findings/leak_words.h"

enum { MOST_LOST = 3 };

/* The finding of the leak that these blocks are, or NULL. */
static struct finding *leak_of(const struct inquiry *inquiry, const struct lost_way *way)
{
    array_each(leak, &inquiry->leaks->found)
        if (leak->view == inquiry->view && leak_is_on_path(leak, way->path) &&
            way->amount.bytes >= LEAST_WAY_SHARE * leak->growth)
            return leak_finding(inquiry, &inquiry->suspects.items[inquiry->suspect_of[leak->path]]);
    return NULL;
}

static void add_evidence(struct finding *finding, const struct amount *amount, double total)
{
    finding_add_evidence(finding,
                         "At the exit, nothing pointed to %s of its blocks, with %s. That is %s of "
                         "all that was lost.",
                         COUNT(amount->objects), BYTES(amount->bytes),
                         PERCENT(amount->bytes, total));
}

static void report(struct inquiry *inquiry, const struct lost_site *site)
{
    const struct view *view = inquiry->view;
    struct amount leaking = {0}, rest = {0};
    struct finding *leak = NULL;
    array_each(way, &site->ways) {
        struct finding *own = leak_of(inquiry, way);
        leak = leak ?: own;
        amount_add(own ? &leaking : &rest, &way->amount);
    }
    if (leak)
        add_evidence(leak, &leaking, inquiry->lost->total.bytes);
    if (rest.objects == 0)
        return;
    struct finding *finding = finding_add(inquiry->findings, "lost", SEVERITY_WARNING, rest.bytes);
    array_each(way, &site->ways) {
        if (leak_of(inquiry, way) || finding->paths.count == MOST_LOST_WAYS)
            continue;
        uint32_t owner = path_owner(view, way->path);
        finding_set_place(finding, view, way->path, owner);
        finding_add_path(finding, view, way->path, owner, way->amount.bytes,
                         way->amount.bytes / rest.bytes);
    }
    inquiry->suspects.items[inquiry->suspect_of[site->path]].findings++;
    finding->bottleneck = xasprintf("%s lost %s.", finding->label, BYTES(rest.bytes));
    finding->cause = xstrdup(LOST_CAUSE);
    finding->fix = xstrdup(LOST_FIX);
    add_evidence(finding, &rest, inquiry->lost->total.bytes);
}

void find_lost(struct inquiry *inquiry)
{
    const struct lost *lost = inquiry->lost;
    for (size_t i = 0; i < lost->found.count && i < MOST_LOST; i++)
        report(inquiry, &lost->found.items[i]);
    if (lost->found.count > MOST_LOST)
        findings_add_remark(inquiry->findings, "`heapprof leaks` lists all %zu that lost memory.",
                            lost->found.count);
    char *doubt = lost_doubt_text(inquiry->view, lost);
    if (doubt)
        array_push(&inquiry->findings->remarks, doubt);
    else if (lost->was_asked && lost->found.count == 0)
        findings_add_remark(inquiry->findings, "No recorded block was lost%s.",
                            lost->suppressed.count > 0 ? ", but for the interpreter's own" : "");
}
