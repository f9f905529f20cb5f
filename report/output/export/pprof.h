/* Encodes a view as a pprof profile, with the functions and totals that `top` shows. */
#ifndef OUTPUT_PPROF_H
#define OUTPUT_PPROF_H

#include "report/profile/view.h"

/* 0 is no limit. To fit, the smallest stacks are folded into one, "[other]", and a deep stack loses
 * its root end to "[cut]". Totals stay the same. */
struct pprof_limits {
    size_t bytes; /* before compression */
    size_t samples;
    size_t frames; /* in one stack */
    size_t labels; /* on one sample; those past it are left out */
};

/* All zeros gives the view at its selected time, uncompressed, each process with its own tags. */
struct pprof_options {
    /* One item for each path, summed from the start, in place of the view's own figures. Samples
     * then carry only the tags that all of the view's processes share. */
    const struct totals *totals;
    /* With `totals`: where alloc_* comes from, to give only the allocations of a range of time. */
    const struct totals *allocations;
    double from, to;   /* with `totals`: the view's times that the profile says it covers */
    bool without_tags; /* for a receiver that is told them another way */
    /* Rounding errors are carried from sample to sample, so that totals are exact. A scraper takes
     * differences, and needs instead that a stack's values change only when the stack's own do. */
    bool for_scraper;
    /* For a receiver that makes a series of each set of labels: no "thread" or "type", keys as
     * label_key() makes them, and values of at most 1,000 bytes. */
    bool for_series;
    bool gzip;
    struct pprof_limits limits;
};

/* Returns the file's bytes, which the caller frees. A sample is labelled with its tags, its labels,
 * and its "thread", "heap" and "type". A location's address is never 0, and is the same in every
 * profile of one build. All text is valid UTF-8. */
uint8_t *pprof_encode(const struct view *view, const struct pprof_options *options, size_t *size);

#endif
