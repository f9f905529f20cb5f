#include "report/analysis/growth/replacement.h"

/* A leak also fills what the allocator had free, so the process need not grow by all of it. */
static const double LEAST_SHARE_OF_GROWTH = 0.25;

struct growth unless_replacing(struct growth growth, double resident, const struct process *process,
                               const struct account *account)
{
    const char *before = process_fact(process, FACT_RESIDENT_BEFORE);
    if (!before || growth.course != COURSE_LEAKING || resident > strtod(before, NULL))
        return growth;
    struct stretch time =
        account->balances.count > 1
            ? account_covers(account, (struct stretch){growth.since, growth.until})
            : (struct stretch){0};
    double expected = resident * (time.to - time.from) / (growth.until - growth.since);
    if (expected > 0 &&
        account_change(account, ENTRY_KERNEL, time) >= LEAST_SHARE_OF_GROWTH * expected)
        return growth;
    return undecided(growth,
                     "The process has not grown with it, so it may only be replacing blocks "
                     "from before the recording began. Stay attached for longer to tell.");
}
