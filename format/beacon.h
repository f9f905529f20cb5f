/* How the command finds the live samples in a process or a core, and what the two say to each other
 * under `heapprof run --lost`. None of this is in a recording, so it may change with any release.
 */
#ifndef FORMAT_BEACON_H
#define FORMAT_BEACON_H

#include <stdint.h>

/* Its last byte counts the changes to this file's structs. */
#define BEACON_MAGIC 0x68656170626e6301ULL

struct live_entry {
    uint64_t hidden_address; /* inverted, so that no copy of it looks like a pointer; 0 if spare */
    uint32_t next;
    uint32_t stack;
    uint64_t time_us : 48, whole_candidate : 16;
    uint64_t bytes;
    uint64_t objects : 45, heap : 3, innermost_candidate : 16;
    float bytes_variance, objects_variance; /* exact, since the sampler keeps so few bits */
};

/* See preload/track/shard.h. */
struct shard {
    uint32_t *buckets;
    struct live_entry *entries;
    uint64_t bucket_count, capacity;
    uint32_t last;  /* the highest number that an entry has had */
    uint32_t spare; /* a chain of the entries that were removed */
};

/* The library lists its own mappings, each as its first page and its count of pages; 0 is none. */
enum { LISTED_MAPPINGS = 512, LISTED_PAGE_BITS = 12, LISTED_COUNT_BITS = 28 };

static inline uint64_t listed_mapping(uint64_t start, uint64_t size)
{
    return start >> LISTED_PAGE_BITS << LISTED_COUNT_BITS | (((size - 1) >> LISTED_PAGE_BITS) + 1);
}

/* A variable of the library, among its initialized data. */
struct beacon {
    uint64_t magic;
    const struct shard *first_shard;
    uint64_t shard_count, shard_stride;
    const uint64_t *mappings;
};

/* The variable names an abstract socket. A process connects to it as it exits, and sends the
 * exiting thread's thread pointer. It gets a verdict, and then the lost samples' addresses. */
#define LOST_VARIABLE "HEAPPROF_LOST"

struct lost_verdict {
    uint64_t count;
    char doubt[248]; /* why more may be lost than that, or "" */
};

/* In the recording: LOST_PENDING from the start, and in the end LOST_CHECKED or the doubt. */
#define FACT_LOST "lost"
#define LOST_PENDING "pending"
#define LOST_CHECKED "checked"

/* The change of a row for a block that was lost. The block stays live. */
enum { CHANGE_LOST = 4093 };

#endif
