#include "report/commands/served_page.h"

#include "report/base/terminal.h"

#include <math.h>

/* After packing, it rests so many times as long: while the inputs change, and while they do not. */
static const double BUSY_REST = 4, IDLE_REST = 200;

static const double SHORTEST_IDLE_REST = 5; /* seconds */

bool served_page_is_resting(const struct served_page *page)
{
    return *page->edition && monotonic_seconds() < page->packed_at + BUSY_REST * page->cost;
}

bool served_page_is_current(const struct served_page *page, const struct reloader *reloader,
                            bool insists)
{
    bool any_runs = false;
    array_each(process, &reloader->profile.processes)
        any_runs |= process->state == PROCESS_RUNNING;
    double due = page->packed_at + fmax(SHORTEST_IDLE_REST, IDLE_REST * page->cost);
    return *page->edition && page->version == reloader->cache.version &&
           !(any_runs && (insists || monotonic_seconds() >= due));
}

bool served_page_pack(struct served_page *page, const struct reloader *reloader,
                      const struct selection *selection, const struct page_options *options,
                      double began, struct error *error)
{
    page_data_free(&page->data);
    *page->edition = '\0';
    if (!page_pack(&page->data, &reloader->profile, selection, options, error))
        return false;
    snprintf(page->edition, sizeof page->edition, "\"%.6f\"", wall_seconds());
    page->version = reloader->cache.version;
    page->packed_at = monotonic_seconds();
    page->cost = processor_seconds() - began;
    return true;
}
