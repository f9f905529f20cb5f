/* A process or a core file, as memory to read. */
#ifndef HOLDERS_TARGET_H
#define HOLDERS_TARGET_H

#include "report/base/error.h"
#include "report/base/strings.h"
#include "report/holders/memory/thread.h"

/* Memory is handled in pages of this size, whatever the system's is. */
enum { PAGE_BITS = 12, PAGE_BYTES = 1 << PAGE_BITS, PAGE_WORDS = PAGE_BYTES / 8 };

#define ADDRESS_LIMIT (1ULL << 48)

/* The twin of <sys/param.h>'s roundup(). */
static inline uint64_t rounddown(uint64_t value, uint64_t unit)
{
    return value - value % unit;
}

struct range {
    uint64_t start, end;
};

struct ranges {
    struct range *items;
    size_t count, capacity;
};

static inline bool range_has(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* Of sorted items that each begin with a uint64_t: how many begin with this address or a lower. */
size_t count_starting_by(const void *items, size_t count, size_t item_size, uint64_t address);

/* Sorts them, and joins those that touch. */
void ranges_normalize(struct ranges *ranges);

/* Of normalized ranges: the index of the first one that ends above the address. */
size_t ranges_from(const struct ranges *ranges, uint64_t address);

/* Appends the parts of a range that lie in none of the normalized holes. */
void ranges_subtract(struct range range, const struct ranges *holes, struct ranges *rest);

static inline bool ranges_have(const struct ranges *ranges, uint64_t address)
{
    size_t at = ranges_from(ranges, address);
    return at < ranges->count && ranges->items[at].start <= address;
}

struct mapping {
    uint64_t start, end;
    const char *path; /* of its file, or "" */
    uint64_t offset;  /* in that file */
    bool is_readable, is_writable, is_shared;
    bool is_only_named;              /* by a core, which does not say if it could be written */
    uint64_t core_offset, core_size; /* where a core holds it, and how much of it */
};

enum page_state {
    PAGE_ABSENT, /* never written, or the same as in its file */
    PAGE_OWN,
    PAGE_SHARED, /* with another process, perhaps until one of them writes */
};

struct target;

/* The first three are safe from any thread. */
struct target_kind {
    /* Gives the states of some pages of one mapping. */
    void (*survey)(const struct target *, const struct mapping *, uint64_t address, size_t pages,
                   uint8_t *states);
    /* The pages from `address` up to the result are surely absent. */
    uint64_t (*skip_absent)(const struct target *, const struct mapping *, uint64_t address);
    /* Returns how many bytes it could read. */
    size_t (*read)(const struct target *, uint64_t address, void *buffer, size_t size,
                   enum page_state state);

    /* Holds every thread still, and renews the mappings and threads. A core has neither. */
    bool (*pause)(struct target *, struct error *);
    bool (*resume)(struct target *, struct error *);
    void (*close)(struct target *);
};

struct target {
    const struct target_kind *kind;
    void *private;
    struct strings strings;
    const char *name; /* "process 4312", or the core's path */
    const char *program;
    long pid;
    long proc_id;                   /* the folder of /proc that shows it; 0 for a core */
    ARRAY(struct mapping) mappings; /* in order of address */
    ARRAY(struct thread) threads;
    uint64_t entry, first_stack; /* the program's entry point; an address on main's stack */
    uint64_t missing;            /* bytes that a cut core lacks */
    double pause;                /* seconds */
};

/* Close the target even after a failure. */
bool target_open_process(struct target *target, long pid, struct error *error);
bool target_open_core(struct target *target, const char *path, struct error *error);
void target_close(struct target *target);

/* Returns NULL for an address that is not mapped. */
const struct mapping *target_mapping(const struct target *target, uint64_t address);

/* For a few bytes that do not change. All else is read from an image. */
bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size);

void target_take_auxiliary_vector(struct target *target, const void *bytes, size_t size);

#endif
