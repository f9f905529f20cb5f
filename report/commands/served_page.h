/* The page that `serve` last packed, and when it is worth packing again. */
#ifndef COMMANDS_SERVED_PAGE_H
#define COMMANDS_SERVED_PAGE_H

#include "report/commands/reload.h"
#include "report/web/page.h"

/* All zeros is one that has not been packed yet. */
struct served_page {
    struct page_data data;
    char edition[48]; /* an entity tag, which no other server's data has */
    uint64_t version; /* of the inputs */
    double packed_at, cost;
};

/* Whether a page that keeps asking can make do with the data as it is, without a look at the
 * inputs. This limits the share of a processor that any number of open pages take. */
bool served_page_is_resting(const struct served_page *page);

/* Whether the profile, which has just been reloaded, has nothing to add. The clock of a process
 * that runs but records nothing counts only for a reader who `insists`, and otherwise now and then.
 */
bool served_page_is_current(const struct served_page *page, const struct reloader *reloader,
                            bool insists);

/* `began` is the processor time before the reload. */
bool served_page_pack(struct served_page *page, const struct reloader *reloader,
                      const struct selection *selection, const struct page_options *options,
                      double began, struct error *error);

#endif
