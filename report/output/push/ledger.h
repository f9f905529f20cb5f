/* What one server has been sent of one process, kept in a small file so that a later push goes on
 * from there. Times alone would not do: a recording's newest tick still grows, and its old ones are
 * merged. A process is told by its host, pid and start, so a copy of its recording is the same. */
#ifndef OUTPUT_PUSH_LEDGER_H
#define OUTPUT_PUSH_LEDGER_H

#include "report/output/push/sink.h"

struct ledger_amount {
    double bytes, objects; /* whole numbers, so that differences add up exactly */
};

struct ledger_row {
    struct ledger_amount sent; /* the allocations that the server has confirmed */
    struct ledger_amount pending_allocated, pending_live;
};

/* The time that a request says it covers, in seconds since 1970. */
struct ledger_window {
    double from, until;
};

struct ledger {
    double reached; /* seconds into the process; negative if nothing was sent yet */
    double stamp;   /* the start of the last window used, so that no two are alike */

    /* A request is noted before it is sent. If no answer comes, the same one can be sent again. */
    bool has_pending;
    double pending_reached;
    struct ledger_window pending_window;

    struct map keys; /* 64-bit hashes of stacks or of sites */
    ARRAY(struct ledger_row) rows;

    char *path;
    int folder, lock;
};

/* `destination` is any text that tells this server's store from others. Locks the ledger against
 * other processes. Test the result with push_failed(). Close it also after a failure. */
enum push_result ledger_open(struct ledger *ledger, const struct push_settings *settings,
                             const char *destination, const struct process *process,
                             struct error *error);

/* Returns the index of the key's row, which is added if need be. */
uint32_t ledger_row_of(struct ledger *ledger, uint64_t key);

/* Replaces the file at once, and returns when it is on the disk. */
bool ledger_save(const struct ledger *ledger, struct error *error);

void ledger_close(struct ledger *ledger);

#endif
