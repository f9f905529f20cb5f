/* The kernel's count of a process's memory, which no allocator can hide from, set against what the
 * sites explain. It is the resident anonymous and shared memory, with swap, less the profiler's. */
#ifndef ANALYSIS_ACCOUNT_H
#define ANALYSIS_ACCOUNT_H

#include "report/analysis/growth/run.h"
#include "report/analysis/growth/survival.h"

/* In bytes. One that a reading lacks is NAN. */
enum entry {
    ENTRY_KERNEL,
    ENTRY_HEAP,          /* malloc's and pools' live blocks with their headers, written or not */
    ENTRY_HEAP_PEAK,     /* the most of that so far, which the allocator may have kept */
    ENTRY_HEAP_VARIANCE, /* of that peak */
    ENTRY_HEAP_DOUBT,    /* its rise in the tick that the reading fell into, before it or after */
    ENTRY_HEAP_FREED,    /* so far */
    ENTRY_POOLS_PEAK,    /* the most that pools have had live so far */
    ENTRY_ALLOCATOR_USED,
    ENTRY_ALLOCATOR_FREE,
    ENTRY_MAPPINGS, /* the resident part of the program's own */
    ENTRY_MAPPED,   /* the size of all mappings, resident or not */
    ENTRY_SHARED,
    ENTRY_MEMORY_FILES, /* no part of the kernel's count, unless they are mapped */
    ENTRY_STACKS,
    ENTRY_THREADS,
    ENTRY_COUNT
};

struct balance {
    double entries[ENTRY_COUNT];
};

/* Growth that a site's verdict has spoken for, in resident bytes. */
struct claim {
    enum heap heap;
    struct stretch time;
    struct estimate bytes;
};

struct account {
    struct clocks clocks; /* a period up to each reading */
    ARRAY(struct balance) balances;
    ARRAY(struct claim) claims;
    bool has_gap; /* the readings stop well before the run does */
    bool is_forked;
    bool is_late;                  /* it began by attaching, so earlier memory is unknown */
    bool records_shared;           /* format 1.0 lacks most shared mappings */
    double lazily_freed, profiler; /* by the latest readings that give them */
};

/* Returns false if the run has fewer than two readings. Free the account either way. */
bool account_open(struct account *account, const struct view *view,
                  const struct run_members *members, const struct run *run);
void account_free(struct account *account);

/* An entry at any time, between readings too. Beyond those that have it, the nearest holds. */
double account_at(const struct account *account, enum entry entry, double time);

static inline double account_change(const struct account *account, enum entry entry,
                                    struct stretch time)
{
    return account_at(account, entry, time.to) - account_at(account, entry, time.from);
}

/* The part of a stretch that the readings cover. It may be empty. */
struct stretch account_covers(const struct account *account, struct stretch time);

/* By how much, at most, the mappings' resident memory grew. */
double account_mapped_growth(const struct account *account, struct stretch time);

/* What the blocks of pools account for, of the growth of their chunks. */
double account_pools_growth(const struct account *account, struct stretch time);

/* Where the kernel's count grows although no site does. */
struct remainder {
    struct growth growth;
    const char *name;  /* "[thread stacks]" */
    const char *cause; /* the likeliest, as a sentence */
    const char *next_step;

    /* Growth that is only the first touch of something that has a fixed size. */
    double touched;
    const char *touched_name;
};

/* `collector` is the run of a collector's mappings, in `view`. */
struct remainder account_remainder(const struct account *account, const struct criteria *criteria,
                                   const struct view *view, const struct run *collector);

#endif
