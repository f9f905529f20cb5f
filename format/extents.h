/* Extents are the pieces of memory that need not be resident: mappings, and sampled blocks of
 * several pages. The library lists them, and looks their pages up in /proc/PID/pagemap. While the
 * process is idle the command does so, on a copy of that list. Nothing here allocates. */
#ifndef FORMAT_EXTENTS_H
#define FORMAT_EXTENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The types of stacks in the mmap heap. Any other mapping has none. */
#define TYPE_THREAD_STACK "thread stack"
#define TYPE_SHARED_MEMORY "shared memory"
#define TYPE_ALLOCATOR "allocator" /* the one behind malloc mapped it */

/* The address of the process's struct extent_list. It is renamed whenever the layout changes. */
#define FACT_EXTENTS "extents"

/* Two kinds of row. Their `bytes` are live bytes whose pages were looked up, and their `objects`
 * are how many of those bytes were resident. The second takes back what the first said. */
enum { CHANGE_SEEN = 4094, CHANGE_UNSEEN = 4095 };

enum {
    SMALLEST_BLOCK_EXTENT = 16 * 1024,
    SMALLEST_GIANT = 8 << 20,
    EXTENT_YOUTH_MS = 20, /* a younger one may be just about to be written */
};

enum extent_kind { EXTENT_BLOCK, EXTENT_MAPPING, EXTENT_THREAD_STACK, EXTENT_KINDS };

enum extent_state { EXTENT_NEW, EXTENT_PROBED, EXTENT_RECORDED };

struct extent {
    uint64_t start, size;
    uint64_t bytes;                  /* that it stands for, as a sample */
    uint64_t advised;                /* the sum of what MADV_FREE was called on */
    uint64_t resident, lazily_freed; /* of `bytes`, at the last probe; they do not overlap */
    uint32_t stack, born_ms;
    uint8_t kind, state;
};

/* Each class has its own share of the effort, so that a crowd cannot hide a giant. */
enum extent_class { SMALL_EXTENTS, THREAD_EXTENTS, MEDIUM_EXTENTS, GIANT_EXTENTS, EXTENT_CLASSES };

struct extent_list {
    uint64_t start_us;   /* FACT_START, by which a reader knows that it has found the list */
    uint64_t has_forked; /* or was forked */
    struct {
        uint64_t address, capacity, count; /* an array with gaps, whose `start` is 0 */
    } classes[EXTENT_CLASSES];
};

enum extent_class extent_class_of(const struct extent *extent);

enum { PROBE_WINDOW_PAGES = 256 };

#define LAZILY_FREED_UNKNOWN UINT64_MAX

struct prober {
    long (*read)(int file, void *buffer, size_t size, uint64_t offset); /* as pread */
    int page_map;
    bool has_forked;
    uint64_t lazily_freed; /* the kernel's count, less what has been put down to extents */
    int64_t effort;        /* what is left, in units of about 10 ns; probing draws on it */
    uint64_t entries[PROBE_WINDOW_PAGES];
};

/* Sets `resident` and `lazily_freed`. Pages in swap count as resident. A giant is sampled, with
 * about this effort. Returns false, and sets nothing, if the page map cannot be read. */
bool extent_probe(struct prober *prober, struct extent *extent, int64_t giants_effort);

#endif
