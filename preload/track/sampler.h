/* Chooses which allocations to record, and says what each stands for.
 *
 * Each thread counts bytes down from -R ln(u), with u uniform and R the interval. The allocation
 * that reaches zero is sampled. So a block of Z bytes is sampled with probability
 * p = 1 - exp(-Z/R), whatever came before it. It stands for Z/p bytes and 1/p objects, and adds
 * (1 - p) times the square of each to its variance. */
#ifndef PRELOAD_SAMPLER_H
#define PRELOAD_SAMPLER_H

#include "format/records.h"
#include "preload/host/thread.h"

/* The whole fast path. If it returns true, call sampler_take or sampler_skip. */
static inline bool sampler_due(size_t size)
{
#ifdef __x86_64__
    /* One instruction, where the compiler would load, subtract, store and compare. */
    bool due;
    __asm__("sub %2, %0" : "+m"(this_thread.countdown), "=@ccbe"(due) : "r"(size));
    return due;
#else
    uint64_t before = this_thread.countdown;
    this_thread.countdown = before - size;
    return before <= size;
#endif
}

/* Draws the next countdown. Returns true, with its weight, if this allocation is a sample. */
bool sampler_take(size_t size, struct weight *weight);

/* For a due allocation that failed or cannot be recorded. The next one draws afresh. */
static inline void sampler_skip(void)
{
    this_thread.countdown = this_thread.interval = 0;
}

/* The weight of a block that some sampler picked with this interval. 1 is exact. */
struct weight sampler_weigh(uint64_t size, uint64_t interval);

/* The bytes to the next sample, for a runtime that keeps a countdown of its own. */
uint64_t sampler_draw(uint64_t interval);

/* For a runtime's own start-up: until so much has been allocated, the automatic interval is as wide
 * as it will be then. Replaces an earlier figure. */
void sampler_expect(uint64_t bytes);

/* Once in each process. */
void sampler_start(void);

#endif
